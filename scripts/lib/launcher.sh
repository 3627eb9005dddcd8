#!/bin/sh
# Runs podprof with the loader and the libraries beside it. Keep this folder whole, and link to this file.
lib=$(dirname "$(readlink -f "$0")")/lib

# Each family of distributions keeps the authorities that it trusts elsewhere.
if [ -z "${SSL_CERT_FILE-}" ]; then
  for bundle in /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/ca-bundle.pem /etc/ssl/cert.pem; do
    [ -r "$bundle" ] && export SSL_CERT_FILE="$bundle" && break
  done
fi
exec "$lib/loader" --library-path "$lib" --argv0 "$0" "$lib/podprof" "$@"
