package dev.flushpoint.e2e.lab;

import dev.flushpoint.api.Family;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.flush.FlushResult;
import dev.flushpoint.api.flush.RuleFlushExperiment;

/** A RuleFlushExperiment on the lab. */
public final class Flush extends Run<Flush, FlushResult> {
    /** Keeps a flush that kube-proxy will not heal short. */
    public static final String SHORT = "recoverWithin: 1s, maxOutage: 3s";
    /** For a fault that the test ends itself. */
    public static final String LONG = "recoverWithin: 100s, maxOutage: 120s";

    private Flush(String spec) {
        super(RuleFlushExperiment.class, spec);
    }

    public static Flush of(String spec) {
        return new Flush(spec);
    }

    public static Flush start(String node, FlushKind kind, String... more) {
        return of("nodes: {names: [%s]}, flush: %s, baseline: 500ms, %s".formatted(node, kind, String.join(", ", more)))
                .apply();
    }

    @Override
    Flush self() {
        return this;
    }

    public static ProbeResult probe(
            FlushResult result, ProbeResult.From from, ProbeResult.To to, ProbeResult.Flow flow, Family family) {
        return result.probes().stream()
                .filter(probe ->
                        probe.from() == from && probe.to() == to && probe.flow() == flow && probe.family() == family)
                .findFirst()
                .orElseThrow(() -> new AssertionError("no such path in " + result.probes()));
    }
}
