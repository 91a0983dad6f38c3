#!/bin/sh
# Spark's discovery script: prints the NVIDIA GPUs that this worker or container may use, as
# {"name": "gpu", "addresses": ["0", "1"]}
set -eu

# A batch system hands over part of a machine by this variable, which nvidia-smi ignores.
if [ "${CUDA_VISIBLE_DEVICES+set}" ]; then
    found=$(echo "$CUDA_VISIBLE_DEVICES" | tr ',' ' ')
elif ! found=$(nvidia-smi --query-gpu=index --format=csv,noheader); then
    echo "find-gpus.sh: nvidia-smi failed, so no GPU can be offered. $found" >&2
    exit 1
fi

addresses=
for address in $found; do
    # For CUDA, an invalid index ends the list. -1 is the usual way to hide every device.
    case $address in -*) break ;; esac
    addresses="${addresses:+$addresses, }\"$address\""
done
echo "{\"name\": \"gpu\", \"addresses\": [$addresses]}"
