#!/bin/sh
# Turns the tree that `make install` left in STAGE/root into a Debian package in OUT_DIR.
# Usage: packaging/deb.sh VERSION STAGE OUT_DIR
set -eu
version=$1 stage=$2 out=$(realpath "$3")
cd "$stage"

doc=root/usr/share/doc/snug
strip root/usr/bin/snug
gzip -9n root/usr/share/man/man1/snug.1
mv $doc/LICENSE $doc/copyright
gzip -9n <$doc/CHANGELOG.md >$doc/changelog.gz

# dpkg-shlibdeps wants to stand in a source package.
mkdir debian root/DEBIAN
echo 'Source: snug' >debian/control
libraries=$(dpkg-shlibdeps -O root/usr/bin/snug | sed 's/^shlibs:Depends=//')

cat >root/DEBIAN/control <<END
Package: snug
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: The snug project <snug@localhost>
Section: admin
Priority: optional
Installed-Size: $(du -sk root/usr | cut -f1)
Depends: $libraries, crun | runc, skopeo, umoci
Suggests: docker.io | podman, bash-completion
Description: seccomp profiles that fit, and proof that the container holds
 snug records what a container's tools need, generates the allowlist, verifies
 the hardened container with probes, explains denials, and runs tool calls in
 that sandbox.
END
chmod -R u=rwX,go=rX root
dpkg-deb --root-owner-group --build root "$out"
