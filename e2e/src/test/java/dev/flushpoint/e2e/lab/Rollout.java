package dev.flushpoint.e2e.lab;

import dev.flushpoint.api.rollout.RolloutExperiment;
import dev.flushpoint.api.rollout.RolloutResult;

/** A RolloutExperiment on the lab, for a Service of {@link TestApp}. */
public final class Rollout extends Run<Rollout, RolloutResult> {
    public Rollout(String nodes, String service, String spec) {
        super(
                RolloutExperiment.class,
                "nodes: {names: [%s]}, baseline: 500ms, service: {namespace: shop, name: %s}, %s"
                        .formatted(nodes, service, spec));
    }

    @Override
    Rollout self() {
        return this;
    }
}
