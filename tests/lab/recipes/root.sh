# root/: a node of one family. RedHat and Suse are Debian with its package manager swapped for theirs.
family=${STEP%-root}
cp -a "$BASE/root" root
mount --bind "$PACKAGES/$family" root/mnt

if [ "$family" = debian ]; then
    inside root sh -c 'dpkg -i /mnt/lab-stale_1.0*'
    exit
fi

case $family in
    redhat) manager=dnf release=rocky-release ;;
    suse) manager=zypper release=openSUSE-release ;;
esac
download_for "$BASE/root" debs rpm $manager curl libtirpc3  # rpm fetches with curl; mount.nfs links to libtirpc
unpack root debs/*.deb
rm -r debs
inside root ldconfig

if [ "$family" = redhat ]; then
    # dnf is written in Python. Its interpreter goes where no search for one looks.
    private=/usr/libexec/lab/interpreter
    install -D root/usr/bin/python3.11 root$private
    sed -i "1c #!$private" root/usr/bin/dnf-3
    inside root $private -m compileall -q /usr/lib/python3.11 /usr/lib/python3/dist-packages
    ln -s dnf-3 root/usr/bin/yum
    mkdir -p root/etc/yum.repos.d
    sed -i 's/^best=.*/best=True/; s/^skip_if_unavailable=.*/skip_if_unavailable=False/' root/etc/dnf/dnf.conf  # as on Rocky
else
    mkdir -p root/etc/zypp/repos.d
fi

rm -rf root/usr/bin/{apt*,dpkg*,deb*,python*,py3*,pydoc*,pdb*,pygettext*} root/usr/sbin/{dpkg*,dmsetup} \
    root/etc/{apt,dpkg,debian_version,os-release,ca-certificates*} root/var/{lib,cache,log}/{apt,dpkg*} \
    root/usr/lib/os-release root/usr/sbin/update-ca-certificates root/usr/local/share/ca-certificates \
    root/etc/ssl/certs/*

# Debian's rpm keeps its database in the home folder.
mkdir -p root/etc/rpm root/var/lib/rpm
echo '%_dbpath /var/lib/rpm' > root/etc/rpm/macros
inside root sh -c "rpm -i /mnt/$release-* /mnt/ca-certificates-* /mnt/lab-stale-1.0-*"
