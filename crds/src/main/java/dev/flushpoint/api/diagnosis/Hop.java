package dev.flushpoint.api.diagnosis;

/** The hops of a request's way, in the order in which they are checked. */
public enum Hop {
    Route,
    Service,
    Selector,
    Readiness,
    Endpoints,
    TargetPort,
    Conntrack,
    KubeProxy,
    Rules,
    Traffic,
    DNS,
    Connectivity,
    NetworkPolicy,
    Ingress,
    Entry,
    Controller,
    Backends,
    Request;

    /** Whether each node has its own answer for this hop. */
    public boolean perNode() {
        return compareTo(Conntrack) >= 0 && compareTo(Connectivity) <= 0;
    }
}
