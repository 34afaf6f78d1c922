package dev.flushpoint.agent.proxy;

/** Finds the kube-proxy that runs on this node now. */
public interface ProxyFinder {
    /** The caller closes the result. Throws Refusal if no kube-proxy is found. */
    KubeProxy find();
}
