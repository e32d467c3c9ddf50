# The controller, for `kplay manifest watch` and `kplay manifest cronjob`. Agents use a stock image.
FROM python:3.13-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/kplay && /opt/kplay/bin/pip install --no-cache-dir --constraint requirements.lock .

FROM python:3.13-slim
COPY --from=build /opt/kplay /opt/kplay
ENV PATH=/opt/kplay/bin:$PATH PYTHONUNBUFFERED=1
USER 65532:65532
ENTRYPOINT ["kplay"]
