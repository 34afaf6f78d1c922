package dev.flushpoint.e2e.lab;

import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.Termination;

/** NodeRuns that no operator has checked. */
public final class RawNodeRuns {
    private RawNodeRuns() {}

    /** Creates a NodeRun for a flush, and waits for the agent's answer. */
    public static Termination terminationOf(String node, String maxOutage) {
        Lab.apply("""
                apiVersion: flushpoint.dev/v1alpha1
                kind: NodeRun
                metadata: {name: by-hand}
                spec: {node: %s, service: {namespace: flushpoint, name: flushpoint-echo, port: 80}, flush: {flush: Rules, maxOutage: %s}}
                """.formatted(node, maxOutage)).ok();
        Lab.kubectl("wait", "--for=jsonpath={.status.phase}=Completed", "noderun/by-hand", "--timeout=60s")
                .ok();
        return Lab.API
                .resources(NodeRun.class)
                .withName("by-hand")
                .get()
                .getStatus()
                .ending();
    }
}
