package dev.flushpoint.diagnosis.hop;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.node.ConntrackUse;
import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** Checks that the nodes' conntrack tables have room for new connections, and hold no stale UDP entries. */
public final class ConntrackCheck extends Check {
    private final FindingType conntrackFull =
            error("ConntrackFull", "A node's conntrack table is full, and the kernel drops new connections.");
    private final FindingType conntrackNearlyFull =
            warning("ConntrackNearlyFull", "A node's conntrack table is over 80% full.");
    private static final String REMEDY =
            "Ask an administrator to raise nf_conntrack_max, or to find the consumer in the node's NodeDataplane.";

    public ConntrackCheck() {
        codes.add(StaleUdpEntries.STALE);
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
        } else {
            report.checked("the tables of " + Text.count(tables.size(), "node"));
        }
        List<Map.Entry<String, String>> full = new ArrayList<>();
        List<String> nearlyFull = new ArrayList<>();
        tables.forEach((node, use) -> {
            String evidence = "%s holds %d of %d entries, and dropped %d packets"
                    .formatted(node, use.entries(), use.limit(), use.dropsPerMinute());
            if (use.usePercent() >= 95 && use.dropsPerMinute() > 0) {
                full.add(Map.entry(node, evidence));
            } else if (use.usePercent() >= 80) {
                nearlyFull.add(evidence);
            }
        });
        report.addOnNodes(conntrackFull, full, REMEDY);
        report.add(conntrackNearlyFull, nearlyFull, REMEDY);
        new StaleUdpEntries(input, report).run();
    }
}
