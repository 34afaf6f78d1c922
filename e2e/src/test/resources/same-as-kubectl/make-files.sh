#!/usr/bin/env bash
# Usage: make-files.sh DIR
# Writes what the cases of kubeconfigs.yaml use. The kubeconfig is in DIR/keys and the clients run in DIR, so a relative
# path works only if it is taken from the kubeconfig's folder.
set -euo pipefail
mkdir "$1/keys"
cd "$1/keys"

EC=(-newkey ec -pkeyopt ec_paramgen_curve:P-256)
NAMES=subjectAltName=IP:127.0.0.1,DNS:api.test

# certificate NAME OPTION...
certificate() { openssl req -x509 -noenc -keyout "$1.key" -out "$1.crt" -subj "/CN=$1" "${@:2}"; }

# leaf NAME AUTHORITY OPTION...
leaf() { certificate "$1" -CA "$2.crt" -CAkey "$2.key" -addext basicConstraints=CA:FALSE "${@:3}"; }

# server NAME AUTHORITY OPTION...
server() {
  leaf "$@" "${EC[@]}"
  openssl pkcs12 -export -in "$1.crt" -inkey "$1.key" -passout pass:test -iter 1 -out "../$1.p12"
}

certificate ca "${EC[@]}"
certificate other-ca "${EC[@]}"
certificate narrow-ca "${EC[@]}" -addext 'nameConstraints=critical,permitted;DNS:api.test'
certificate old-ca "${EC[@]}"
openssl x509 -in old-ca.crt -key old-ca.key -days -1 -out expired-ca.crt
server server ca -addext "$NAMES"
server named ca -addext subjectAltName=DNS:kubernetes
server localhost ca
server sha1 ca -addext "$NAMES" -sha1
server under-old old-ca -addext "$NAMES"
server within-narrow narrow-ca -addext subjectAltName=DNS:api.test
server beyond-narrow narrow-ca -addext subjectAltName=DNS:other.test
"$JAVA_HOME/bin/keytool" -importcert -noprompt -file ca.crt -keystore java-roots.p12 -storepass changeit

leaf rsa ca -newkey rsa:2048
leaf ec ca "${EC[@]}"
leaf ed25519 ca -newkey ed25519
openssl rsa -in rsa.key -traditional -out rsa-pkcs1.key
# As kubelet and 'openssl ecparam -genkey' write them: the certificate, the curve and the key in one file.
{ cat ec.crt && openssl ecparam -name prime256v1 && openssl ec -in ec.key; } >ec-all.pem
echo from-file >token

cat >login <<'TEXT'
#!/usr/bin/env bash
printf %s "$KUBERNETES_EXEC_INFO" >exec-info.json
echo 'Open the login page' >&2
read -r typed
pem() { awk '{ printf "%s\\n", $0 }' "keys/$1"; }
case $1 in
  token) status="\"token\": \"from-exec${ACCOUNT:+-$ACCOUNT}${typed:+-$typed}\"" ;;
  certificate) status="\"clientCertificateData\": \"$(pem rsa.crt)\", \"clientKeyData\": \"$(pem rsa-pkcs1.key)\"" ;;
esac
echo "{\"apiVersion\": \"client.authentication.k8s.io/${2:-v1}\", \"kind\": \"ExecCredential\", \"status\": {$status}}"
TEXT
chmod +x login

echo '{apiVersion: flushpoint.dev/v1alpha1, kind: ServiceDiagnosis, metadata: {generateName: a-}}' >../diagnosis.yaml

cat >../pod <<'TEXT'
mount -t tmpfs tmpfs /var/run && mkdir -p /var/run/secrets/kubernetes.io/serviceaccount
cp keys/{token,ca.crt} /var/run/secrets/kubernetes.io/serviceaccount
echo of-the-pod >/var/run/secrets/kubernetes.io/serviceaccount/namespace
export KUBERNETES_SERVICE_HOST=$HOST KUBERNETES_SERVICE_PORT=$PORT KUBECONFIG=absent
TEXT
