# The cases of SameAsKubectlTest. Both clients must send the same, and what the case says.
#   cluster, user  the fields of the context a in keys/config. The shell expands them. Default: a trusted server, a token.
#   before, flags  shell commands to run first, and flags for both clients
#   serves         the server's certificate, from make-files.sh; or http; or hub, for an address that is not loopback
#   sends, path    the identity that the server gets, and a pattern for where the resource is created
#   tunnel, prints what the proxy is asked for, and a text in both clients' output
#   fails, exit    neither client sends anything, and this is the plugin's message and exit code

- name: another context takes nothing from the current one
  cluster: 'server: $SERVER, insecure-skip-tls-verify: true, proxy-url: "http://$PROXY"'
  user: 'token: of-a, as: admin, exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: "false"}'
  before: |
    kubectl config set-context a --namespace of-a
    kubectl config set-cluster b --server $SERVER --certificate-authority keys/ca.crt
    kubectl config set-credentials b --client-certificate keys/rsa.crt --client-key keys/rsa.key
    kubectl config set-context b --cluster b --user b
  flags: --context b
  sends: CN=rsa
  path: .*/namespaces/default
- name: another context does not skip the certificate check with the current one
  cluster: 'server: $SERVER, insecure-skip-tls-verify: true'
  before: |
    kubectl config set-cluster b --server $SERVER >/dev/null
    kubectl config set-context b --cluster b --user a >/dev/null
  flags: --context b
  fails: certificate is not trusted
  exit: 3
- name: a user with no credentials
  user: 'extensions: []'
  fails: token, tokenFile, client-certificate, username or exec of the user 'a'
  exit: 2
- name: the first file of a list gives a whole entry, and each file has its own folder
  before: |
    echo '{current-context: b, contexts: [{name: b, context: {cluster: a, user: a, namespace: shop}}],
      users: [{name: a, user: {tokenFile: keys/token}}]}' >first
    touch empty
    KUBECONFIG=absent:empty::first:$KUBECONFIG
  user: 'token: of-the-second-file, as: admin'
  sends: authorization=Bearer from-file
  path: .*/namespaces/shop
- name: the flag replaces the list, and a link's own folder counts
  before: |
    mv keys/config elsewhere && ln -sf ../elsewhere keys/link
    echo '{users: [{name: a, user: {token: wrong}}]}' >keys/config
  flags: --kubeconfig keys/link -n shop
  sends: authorization=Bearer t
  path: .*/namespaces/shop
- name: the file in the home folder, saved on Windows
  cluster: 'server: $SERVER/k8s/clusters/c-1, insecure-skip-tls-verify: Yes'
  before: |
    mkdir -p .kube && unset KUBECONFIG
    sed 's/$/\r/' keys/config | iconv -t UTF-16 >.kube/config
  sends: authorization=Bearer t
  path: /k8s/clusters/c-1/apis/flushpoint.dev/v1alpha1/namespaces/default
- name: fabric8's variables and Java's properties change nothing
  before: |
    export KUBERNETES_MASTER=https://$PROXY KUBERNETES_AUTH_TOKEN=wrong KUBERNETES_IMPERSONATE_USERNAME=admin KUBERNETES_NAMESPACE=wrong
    export JAVA_TOOL_OPTIONS="-Dkubernetes.auth.basic.username=u -Dkubernetes.auth.basic.password=p -DsocksNonProxyHosts=
      -DsocksProxyHost=127.0.0.1 -DsocksProxyPort=${PROXY#*:}"
  sends: authorization=Bearer t
  path: .*/namespaces/default

- name: a token file wins over a token, and both over an exec plugin
  user: 'token: t, tokenFile: token, exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: ./login, args: [certificate, v1beta1]}'
  sends: authorization=Bearer from-file
- name: a password, beside a PKCS#1 key as data
  user: 'username: jo, password: "pä:ss", client-certificate-data: $(base64 -w0 keys/rsa.crt), client-key-data: $(base64 -w0 keys/rsa-pkcs1.key)'
  sends: CN=rsa, authorization=Basic am86cMOkOnNz
- name: a SEC 1 key in one file with its certificate, which wins over an exec plugin
  user: 'client-certificate: ec-all.pem, client-key: ec-all.pem, exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: ./login, args: [token, v1beta1]}'
  sends: CN=ec
- name: an Ed25519 key, beside an OIDC token
  user: 'client-certificate: ed25519.crt, client-key: ed25519.key, auth-provider: {name: oidc, config: {idp-issuer-url: $SERVER, client-id: c, id-token: e30.eyJleHAiOjk5OTk5OTk5OTl9.c2ln}}'
  sends: CN=ed25519, authorization=Bearer e30.eyJleHAiOjk5OTk5OTk5OTl9.c2ln
- name: impersonation
  user: 'token: t, as: zoë, as-uid: "7", as-groups: ["a,b", c], as-user-extra: {example.com/why me: [x, z]}'
  sends: >-
    authorization=Bearer t, impersonate-extra-example.com/why me=x+z, impersonate-group=a,b+c, impersonate-uid=7,
    impersonate-user=zoë
- name: plain HTTP gets no credentials
  serves: http
  cluster: 'server: "http://$HOST:$PORT"'
  user: 'token: t, as: viewer'
  sends: impersonate-user=viewer
- name: an exec plugin that writes to stderr, and must not read a piped manifest
  user: 'exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: ./login, args: [token, v1beta1], env: [{name: ACCOUNT, value: dev}]}'
  before: export ACCOUNT=prod
  sends: authorization=Bearer from-exec-dev
  prints: Open the login page
- name: an exec plugin on the PATH gives a certificate
  user: 'exec: {apiVersion: client.authentication.k8s.io/v1, command: login, args: [certificate], interactiveMode: Never, env: null}'
  before: PATH=$PWD/keys:$PATH
  sends: CN=rsa
- name: an exec plugin fails
  user: 'exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: "false"}'
  fails: (false) failed with exit code 1
  exit: 2
- name: an exec plugin needs a terminal
  user: 'exec: {apiVersion: client.authentication.k8s.io/v1, command: ./login, args: [token], interactiveMode: Always}'
  fails: exec.interactiveMode
  exit: 2
- name: a pod's service account
  before: source ./pod
  sends: authorization=Bearer from-file
  path: .*/namespaces/of-the-pod
- name: a kubeconfig in a pod
  before: source ./pod
  flags: --kubeconfig keys/config
  sends: authorization=Bearer t
  path: .*/namespaces/of-the-pod

- name: tls-server-name is sent and checked
  serves: named
  cluster: 'server: "https://localhost:$PORT", tls-server-name: kubernetes, certificate-authority-data: $(cat keys/other-ca.crt keys/ca.crt | base64 -w0)'
  sends: authorization=Bearer t, sni=kubernetes
- name: with tls-server-name, the server's own address does not count
  cluster: 'server: $SERVER, tls-server-name: other.test, certificate-authority: ca.crt'
  fails: certificate is for another name
  exit: 3
- name: a common name does not count
  serves: localhost
  cluster: 'server: "https://localhost:$PORT", certificate-authority: ca.crt'
  fails: certificate is for another name
  exit: 3
- name: the machine's roots
  cluster: 'server: $SERVER'
  before: export SSL_CERT_FILE=keys/ca.crt
  sends: authorization=Bearer t
- name: an authority replaces the machine's roots and Java's, whatever fabric8's variables say
  cluster: 'server: $SERVER, certificate-authority: other-ca.crt'
  before: |
    mount --bind keys/java-roots.p12 "$JAVA_HOME/lib/security/cacerts"
    export SSL_CERT_FILE=keys/ca.crt KUBERNETES_TRUST_CERTIFICATES=true KUBERNETES_CERTS_CA_FILE=keys/ca.crt
  fails: certificate is not trusted
  exit: 3
- name: an authority that has expired
  serves: under-old
  cluster: 'server: $SERVER, certificate-authority: expired-ca.crt'
  fails: certificate is not trusted
  exit: 3
- name: an authority within its name constraints
  serves: within-narrow
  cluster: 'server: $SERVER, certificate-authority: narrow-ca.crt, tls-server-name: api.test'
  sends: authorization=Bearer t, sni=api.test
- name: an authority beyond its name constraints
  serves: beyond-narrow
  cluster: 'server: $SERVER, certificate-authority: narrow-ca.crt, tls-server-name: other.test'
  fails: certificate is not trusted
  exit: 3
- name: a signature with SHA-1
  serves: sha1
  fails: certificate is not trusted
  exit: 3

- name: an HTTP proxy with a password, which NO_PROXY does not overrule
  cluster: 'server: "https://api.test", certificate-authority: ca.crt, proxy-url: "http://jo:p%40ss@$PROXY"'
  before: export NO_PROXY='*'
  sends: authorization=Bearer t, sni=api.test
  tunnel: http jo:p@ss@api.test:443
- name: a SOCKS proxy
  cluster: 'server: "https://api.test:6443", certificate-authority: ca.crt, proxy-url: "socks5://jo:pass@$PROXY"'
  sends: authorization=Bearer t, sni=api.test
  tunnel: socks5 jo:pass@api.test:6443
- name: HTTPS_PROXY
  cluster: 'server: "https://api.test", certificate-authority: ca.crt'
  before: export https_proxy=$PROXY NO_PROXY=pi.test,.api.test,api.test:6443
  sends: authorization=Bearer t, sni=api.test
  tunnel: http api.test:443
- name: a range in NO_PROXY
  serves: hub
  cluster: 'server: $SERVER, certificate-authority: ca.crt, tls-server-name: api.test'
  before: export HTTPS_PROXY=http://$PROXY NO_PROXY="*.corp_net, $HOST/24"
  sends: authorization=Bearer t, sni=api.test
