#!/usr/bin/env bash
# Builds the real Dockerfiles, and stand-ins for the images that a cluster would pull, without any public registry.
# With MOCNN_TEST_RELEASE set to a commit, it builds that commit's images too, for the test of upgrading.
set -euo pipefail
. "$(dirname "$0")/env.sh"
cd "$(dirname "$0")/../../.."
BASE=localhost/mocnn-test-base:bookworm
MINIO=$(sed -n 's/^  image: \(.*silo.*\)/\1/p' charts/mocnn/values.yaml)

from_scratch() { # IMAGE ENTRYPOINT SOURCE DESTINATION [USER]
  local box; box=$(buildah from scratch)
  buildah copy -q "$box" "$3" "$4" >/dev/null
  buildah config --entrypoint "$2" --env PATH=/usr/bin:/bin ${5:+--user "$5"} "$box"
  buildah commit -q --rm "$box" "$1" >/dev/null
}
exists() { buildah inspect --type image "$1" >/dev/null 2>&1; }

if ! exists $BASE; then
  root=$(mktemp -d)
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)
  debootstrap --variant=minbase --include=python3,python3-venv,ca-certificates bookworm "$root" "$mirror" >/dev/null
  from_scratch $BASE '[]' "$root" /
  rm -rf "$root"
fi
exists localhost/pause:test || from_scratch localhost/pause:test \
  '["/bin/busybox", "sh", "-c", "trap exit TERM; /bin/busybox sleep inf & wait"]' "$(command -v busybox)" /bin/busybox
# Plays a trainer that misbehaves, or a sidecar.
exists localhost/script:test || from_scratch localhost/script:test \
  '["/bin/busybox", "sh", "-c", "trap exit TERM; eval \"$SCRIPT\" & wait $!"]' "$(command -v busybox)" /bin/busybox 65532
exists localhost/minio:test || from_scratch localhost/minio:test '["/minio"]' "$(command -v minio)" /minio
buildah tag localhost/minio:test "$MINIO"

# pip in the build gets this machine's configuration, the folders that it names, and the CA store.
flags="--layers --isolation chroot --network host --build-arg BASE_IMAGE=$BASE"
.venv/bin/pip config list | sed -n "s/^global\.\([^=]*\)='\(.*\)'/\1 = \2/p" | sed '1i [global]' >"$CACHE/pip.conf"
flags+=" --volume $CACHE/pip.conf:/etc/pip.conf:ro"
for path in $(grep -oP '(?<= |file://)/\S+' "$CACHE/pip.conf" | sed 's,/simple/*$,,' | sort -u); do
  [ ! -e "$path" ] || flags+=" --volume $path:$path:ro"
done
build() { # SOURCE
  make -C "$1" images BUILDER=buildah BUILD_FLAGS="$flags" >"$CACHE/build.log" 2>&1 ||
    { tail -n 40 "$CACHE/build.log"; exit 1; }
}
superseded=$(make -s image-names | xargs -n 1 buildah images --quiet 2>/dev/null || true)
build .
# A trainer image takes 7 GB, so those that this build replaced are not left behind.
for id in $superseded; do
  [ "$(buildah images --format '{{.Name}}' "$id")" != '<none>' ] || buildah rmi "$id" >/dev/null
done
{ make -s image-names; printf '%s\n' localhost/{pause,script}:test "$MINIO"; } >"$CACHE/images"

if [ -n "${MOCNN_TEST_RELEASE:-}" ]; then
  release=$(mktemp -d)
  git archive "$MOCNN_TEST_RELEASE" | tar -x -C "$release"
  for image in $(make -s -C "$release" image-names); do
    exists "$image" || build "$release"
    echo "$image" >>"$CACHE/images"
  done
  rm -rf "$release"
fi
