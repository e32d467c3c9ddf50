# A flat apt repository: the packages in the list that the step reads, and the lab's own.
sed '/^#/d' "$READS" | awk -v RS= '{ $1 = $1; print }' | while read -r names; do
    download_for "$BASE/root" . $names < /dev/null
done
rm -f lock
for deb in *%3a*; do mv "$deb" "${deb/\%3a/-}"; done  # an epoch's colon, which a URL would escape again
cp "$PACKAGES"/debian/*.deb .
apt-ftparchive packages . > Packages
release=$(apt-ftparchive release . -o APT::FTPArchive::Release::Origin=lab)
echo "$release" > Release
