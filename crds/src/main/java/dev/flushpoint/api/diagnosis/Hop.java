package dev.flushpoint.api.diagnosis;

/** The hops of a Service's path, in the order in which they are checked. */
public enum Hop {
    Service,
    Selector,
    Readiness,
    Endpoints,
    TargetPort,
    Conntrack,
    KubeProxy,
    Rules,
    DNS,
    Connectivity,
    NetworkPolicy,
    Ingress;

    /** Whether each node has its own answer for this hop. */
    public boolean perNode() {
        return compareTo(Conntrack) >= 0 && compareTo(Connectivity) <= 0;
    }
}
