package dev.flushpoint.api.diagnosis;
import io.fabric8.kubernetes.api.model.networking.v1.Ingress;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicy;
import io.fabric8.kubernetes.client.readiness.Readiness;
import java.nio.channels.Selector;
import io.fabric8.kubernetes.api.model.Service;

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
