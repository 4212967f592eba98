#!/bin/sh
# Compiles for the SDK's simulator. A real system needs its whole size: --fabric-dims={{WHOLE_FABRIC}}.
set -e
cd "$(dirname "$0")"
{{COMMAND}}
