#!/usr/bin/env bash
# Installs the programs that the tests run, on Debian. Needs root and micromamba.
set -euo pipefail
. "$(dirname "$0")/env.sh"

apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
  buildah busybox-static chromium containerd containernetworking-plugins debootstrap git iproute2 iptables make \
  openssl procps python3-venv runc >/dev/null
mkdir -p "$CACHE"
if [ ! -x "$CACHE/tools/bin/weed" ]; then
  micromamba create -y -q -p "$CACHE/tools" -c conda-forge --override-channels \
    kubernetes-{server,node,client}=1.34 kubernetes-helm etcd coredns minio-server seaweedfs
fi
# Unpacked, not installed: the package would start a registry on every interface.
if [ ! -x "$CACHE/tools/bin/docker-registry" ]; then
  unpacked=$(mktemp -d)
  (cd "$unpacked" && apt-get download -qq docker-registry 2>/dev/null && dpkg -x ./*.deb .)
  install "$unpacked/usr/bin/docker-registry" "$CACHE/tools/bin/"
  rm -r "$unpacked"
fi
# onnxruntime-web, for the test that runs a model outside Python.
command -v npm >/dev/null || DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends npm >/dev/null
mkdir -p "$CACHE/web"
cp "$(dirname "$0")/../../models/web/package.json" "$CACHE/web"
npm install --silent --prefix "$CACHE/web" --ignore-scripts
