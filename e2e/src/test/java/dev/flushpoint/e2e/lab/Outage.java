package dev.flushpoint.e2e.lab;

import dev.flushpoint.api.outage.OutageResult;
import dev.flushpoint.api.outage.ProxyOutageExperiment;

/** A ProxyOutageExperiment on the lab. */
public final class Outage extends Run<Outage, OutageResult> {
    public Outage(String node, String spec) {
        super(
                ProxyOutageExperiment.class,
                "nodes: {names: [%s]}, %s%s"
                        .formatted(node, spec, spec.contains("baseline") ? "" : ", baseline: 500ms"));
    }

    @Override
    Outage self() {
        return this;
    }
}
