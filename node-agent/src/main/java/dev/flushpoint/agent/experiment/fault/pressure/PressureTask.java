package dev.flushpoint.agent.experiment.fault.pressure;

import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.experiment.fault.FaultContext;
import dev.flushpoint.agent.experiment.fault.Impact;
import dev.flushpoint.agent.experiment.fault.Injection;
import dev.flushpoint.agent.experiment.fault.Task;
import dev.flushpoint.agent.probe.Prober;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.node.ConntrackUse;
import dev.flushpoint.api.pressure.PressureReport;
import dev.flushpoint.api.pressure.PressureSettings;
import dev.flushpoint.api.pressure.PressureTrial;
import dev.flushpoint.api.run.Exposure.Blocks;
import dev.flushpoint.api.run.NodeRunStatus;
import dev.flushpoint.dataplane.conntrack.Conntrack;
import dev.flushpoint.dataplane.linux.HostResources;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.results.healing.ProxyVersion;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** Fills the host's conntrack table. It never writes nf_conntrack_max. */
final class PressureTask implements Task {
    private static final ProxyVersion LOADS_WHOLE_TABLE = new ProxyVersion(1, 32, 0);
    /** A tenth of the usual speed, so that a busy node still gets its whole hold. */
    private static final long MIN_ENTRIES_PER_SECOND = 30_000;

    private final PressureSettings spec;
    private final Duration hold;
    private final MonotonicClock clock;
    private final Conntrack.Usage usage = Conntrack.usage();
    private final Conntrack.Losses atPreflight = Conntrack.losses();
    private final long target;
    private final String sizing;
    private final List<String> warnings;
    private @Nullable PressureTrial trial;

    PressureTask(PressureSettings spec, FaultContext context) {
        Refusal.ifOverLimit(spec.overLimit(context.longestFault()));
        clock = context.clock();
        this.spec = spec;
        target = spec.target(usage.entries(), usage.limit());
        checkTarget(usage, target, HostResources.availableBytes());
        Duration wanted = spec.rampTime().plus(spec.holdTime()).plusSeconds(1 + target / MIN_ENTRIES_PER_SECOND);
        hold = Collections.min(List.of(wanted, context.longestFault()));
        sizing = sizingNote(usage, context.proxy().conntrackLimit());
        boolean loads = Optional.ofNullable(context.proxy().info().version())
                .flatMap(ProxyVersion::parse)
                .filter(version -> version.compareTo(LOADS_WHOLE_TABLE) >= 0)
                .isPresent();
        warnings = loads
                ? List.of(
                        "kube-proxy from 1.32 loads the whole table into memory whenever a UDP Service's endpoints change (kubernetes/kubernetes#129982), so check its memory limit.")
                : List.of();
    }

    @Override
    public boolean chartsConntrack() {
        return true;
    }

    @Override
    public boolean covers(String service) {
        return spec.pins() && target == usage.limit();
    }

    /**
     * The table is not full while it is being filled, and the hold is counted from the moment that it is. Evictable
     * entries count too: the kernel does not always find one to evict, and may evict a handshake instead.
     */
    @Override
    public Impact impact() {
        Duration full = leavesRoom(usage, target) ? Duration.ZERO : spec.holdTime();
        return new Impact(Blocks.Connections, full, Duration.ofSeconds(1), Impact::setDuration, null, false);
    }

    /**
     * Whether a twentieth of the table stays free, and the real entries could double. If it fills anyway, the run ends
     * early.
     */
    static boolean leavesRoom(Conntrack.Usage usage, long target) {
        return usage.limit() - target >= Math.max(usage.entries(), usage.limit() / 20);
    }

    @Override
    public Duration maxDuration() {
        return hold;
    }

    @Override
    public Injection prepare(Prober probes) {
        return new PressureInjection(spec, target, hold, probes, atPreflight, clock, measured -> trial = measured);
    }

    @Override
    public NodeRunStatus report(NodeRunStatus status) {
        return status.with(new PressureReport(usage.limit(), target, usage.entries(), sizing, warnings, trial));
    }

    /** @throws Refusal if the target is already reached, or the fill needs over half of the available memory */
    static void checkTarget(Conntrack.Usage usage, long target, long availableBytes) {
        if (target <= usage.entries()) {
            throw new Refusal(
                    Reason.TargetBelowUse,
                    "The table already holds %d of %d entries, and the level is %d, so there is nothing to add. Set fillPercent to %d or more."
                            .formatted(
                                    usage.entries(), usage.limit(), target, usage.entries() * 100 / usage.limit() + 1));
        }
        long cost = (target - usage.entries()) * ConntrackUse.BYTES_PER_ENTRY;
        if (cost > availableBytes / 2) {
            throw new Refusal(
                    Reason.NotEnoughMemory,
                    "The fill would take about %s of kernel memory, which is over half of the %s available. Lower fillPercent or addEntries, or choose a node with more free memory."
                            .formatted(mebibytes(cost), mebibytes(availableBytes)));
        }
    }

    /** @param proxyLimit what kube-proxy sets when it starts; empty if it sets no limit or reports none */
    static String sizingNote(Conntrack.Usage usage, OptionalLong proxyLimit) {
        return "The table holds %d of %d entries, which leaves room for %d more. %s Full, it takes about %s, and twice the limit would take about %s."
                .formatted(
                        usage.entries(),
                        usage.limit(),
                        usage.limit() - usage.entries(),
                        proxyLimit.isPresent()
                                ? "kube-proxy's conntrack settings give a limit of %d."
                                        .formatted(proxyLimit.getAsLong())
                                : "kube-proxy's settings give no limit, so it comes from the node.",
                        mebibytes(usage.limit() * ConntrackUse.BYTES_PER_ENTRY),
                        mebibytes(2 * usage.limit() * ConntrackUse.BYTES_PER_ENTRY));
    }

    private static String mebibytes(long bytes) {
        return Math.ceilDiv(bytes, 1 << 20) + " MiB";
    }
}
