package dev.flushpoint.diagnosis.hop;

import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Reports the backends that take far longer than the others. */
final class SlowBackends {
    static final FindingType SLOW = FindingType.error("BackendSlow", "Some pods take far longer than the others.");

    private static final int FAR = 10;

    private SlowBackends() {}

    /**
     * @param millis by pod, its median time
     * @param least below this, a busy node can be the cause
     * @param certain from this on, the finding is an Error
     */
    static void report(Map<String, Long> millis, Duration least, Duration certain, String what, Check.Report report) {
        List<Long> sorted = millis.values().stream().sorted().toList();
        long usual = sorted.isEmpty() ? 0 : sorted.get((sorted.size() - 1) / 2);
        Map<String, Long> slow = new TreeMap<>(millis);
        slow.values().removeIf(time -> time < Math.max(least.toMillis(), usual * FAR));
        report.add(
                SLOW.unless(slow.values().stream().allMatch(time -> time < certain.toMillis())),
                slow.entrySet().stream()
                        .map(pod -> "%s takes %d ms %s, and most take %d ms"
                                .formatted(pod.getKey(), pod.getValue(), what, usual))
                        .toList(),
                "Check those pods' CPU limits and logs, and the load on their nodes.");
    }
}
