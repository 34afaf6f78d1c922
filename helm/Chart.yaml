apiVersion: v2
name: flushpoint
description: Chaos experiments and diagnostics for kube-proxy's Service data plane
type: application
# 'make docs' copies these two from pom.xml.
version: 0.3.0
appVersion: 0.3.0
# Before 1.30 there are no admission policies, on which the roles rely. The -0 admits versions such as v1.30.4-eks-a737599.
kubeVersion: ">=1.30.0-0"
keywords: [chaos, kube-proxy, iptables, nftables, conntrack]
