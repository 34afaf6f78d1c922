# A k3s node with the tools by which the tests read its kernel. k3s's own image has no bash, curl or nft.
FROM rancher/k3s:v1.34.3-k3s1 AS k3s

FROM debian:12-slim
RUN apt-get update -qq && apt-get install -y -qq --no-install-recommends \
    ca-certificates conntrack curl iproute2 ipset iptables kmod netbase nftables procps
COPY --from=k3s /bin /k3s
# k3s's CNI plugins are links to one program, which it looks for beside itself. Debian's tools come first.
ENV PATH=/usr/sbin:/usr/bin:/sbin:/bin:/k3s CONTAINERD_ADDRESS=/run/k3s/containerd/containerd.sock
VOLUME /var/lib/kubelet /var/lib/rancher/k3s /var/lib/cni /var/log
ENTRYPOINT ["/k3s/k3s"]
