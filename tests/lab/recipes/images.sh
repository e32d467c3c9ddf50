# python.tar and busybox.tar, and the folders that they are packed from.
download debs busybox-static libc6 netbase
unpack busybox debs/busybox-static_*.deb
for applet in $(busybox/bin/busybox --list); do
    [ -e "busybox/bin/$applet" ] || ln -s busybox "busybox/bin/$applet"
done
mkdir -p busybox/{etc,root,usr/bin}
mkdir -m 1777 busybox/tmp
ln -s /bin/busybox busybox/usr/bin/env
printf '%s\n' root:x:0:0:root:/root:/bin/sh nobody:x:65534:65534:nobody:/nonexistent:/bin/false > busybox/etc/passwd
printf '%s\n' root:x:0: nogroup:x:65534: > busybox/etc/group

cp -a busybox python
unpack python debs/{libc6,netbase}_*.deb
rm -r debs python/usr/lib/*/gconv
mkdir python/usr/lib/locale
cp -a /usr/lib/locale/C.utf8 python/usr/lib/locale/
micromamba create -yq -p "$PWD/python/usr/local" --relocate-prefix /usr/local --always-copy --no-pyc \
    -c conda-forge python=3.13
cd python/usr/local
rm -rf conda-meta include ./*-conda-linux-gnu share/{doc,info,man,terminfo} \
    lib/{cmake,pkgconfig,terminfo,*tcl*,*tk*,tdbc*,thread*,*.a,libpython*,libgomp*,libitm*,libquadmath*} \
    lib/python3.13/{config-*,ensurepip,idlelib,test,tkinter,turtledemo,lib-dynload/_t{est,kinter}*}
find bin -mindepth 1 ! -name 'python*' -delete
find . -name '*.pyc' -delete  # the stock image has none, and that shows in the agent's start-up time
cd ../../..
"$PYTHON" -m tests.lab.images
