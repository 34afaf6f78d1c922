package dev.flushpoint.operator.restart;

import dev.flushpoint.api.run.RestartLimit;
import io.fabric8.kubernetes.api.model.Probe;

/**
 * How long a fault may fail one of kubelet's probes before the container can be restarted. Times are in seconds.
 *
 * <p>kubelet starts an attempt at each tick of the period, and kills the container after {@code threshold} failures in
 * a row (pkg/kubelet/prober/worker.go). The initial delay is no protection, since it can run out just before the fault.
 */
record ProbeBudget(long period, long timeout, long threshold) {

    static ProbeBudget of(Probe probe) {
        return new ProbeBudget(probe.getPeriodSeconds(), probe.getTimeoutSeconds(), probe.getFailureThreshold());
    }

    /**
     * The longest that each trial may last. At worst, a trial spoils an attempt that was about to time out as it began,
     * and ends just after another has started. An attempt that outlasts the period is followed at once by the next,
     * because the ticker keeps one tick, and that one by a third if a tick is just due.
     */
    long perTrial(int trials, long gapSeconds) {
        long failures = (threshold - 1) / (gapSeconds >= resettingGap() ? 1 : trials);
        long headStart = timeout > period ? 2 * period : timeout;
        return Math.clamp(failures * period - headStart, 0, RestartLimit.UNLIMITED);
    }

    /** A time without a fault that is sure to hold one whole attempt, whose success resets the count. */
    long resettingGap() {
        return Math.max(period, timeout) + timeout;
    }
}
