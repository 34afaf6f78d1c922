package dev.flushpoint.diagnosis.check;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.diagnosis.Hop;
import dev.flushpoint.api.node.ConntrackUse;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;

/** Checks that the nodes' conntrack tables have room for new connections. */
public final class ConntrackCheck extends Check {
    private static final FindingType FULL = FindingType.error(
            "ConntrackFull", "A node's conntrack table is full, and the kernel drops new connections.");
    private static final FindingType NEARLY_FULL =
            FindingType.warning("ConntrackNearlyFull", "A node's conntrack table is over 80% full.");
    private static final String REMEDY =
            "Ask an administrator to raise nf_conntrack_max, or to find the consumer in the node's NodeDataplane.";

    public ConntrackCheck() {
        super(Hop.Conntrack, Set.of(Hop.Service), Source.Api, FULL, NEARLY_FULL);
    }

    /** An agent may be unable to answer while its table is full, so its NodeDataplane is used too. */
    @Override
    public void run(DiagnosisInput input, Report report) {
        Map<String, ConntrackUse> tables = new TreeMap<>();
        input.dataplanes()
                .forEach((node, status) -> Optional.ofNullable(status.conntrack())
                        .filter(_ -> status.condition(ConditionType.ConntrackHealthy)
                                .filter(condition -> condition.status() == Condition.Status.False)
                                .isPresent())
                        .ifPresent(use -> tables.put(node, use)));
        input.answers()
                .forEach((node, answers) ->
                        Optional.ofNullable(answers.conntrack()).ifPresent(use -> tables.put(node, use)));
        if (tables.isEmpty()) {
            report.skip(null, "no node reported its table");
        }
        Predicate<ConntrackUse> full = use -> use.usePercent() >= 95 && use.dropsPerMinute() > 0;
        report.add(FULL, evidence(tables, full), REMEDY);
        report.add(NEARLY_FULL, evidence(tables, full.negate().and(use -> use.usePercent() >= 80)), REMEDY);
    }

    private static List<String> evidence(Map<String, ConntrackUse> tables, Predicate<ConntrackUse> which) {
        List<String> evidence = new ArrayList<>();
        tables.forEach((node, use) -> {
            if (which.test(use)) {
                evidence.add("%s holds %d of %d entries, and dropped %d packets"
                        .formatted(node, use.entries(), use.limit(), use.dropsPerMinute()));
            }
        });
        return evidence;
    }
}
