package dev.flushpoint.api.diagnosis;

/** The hops of a Service's path, in the order in which they are walked. */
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
    Ingress
}
