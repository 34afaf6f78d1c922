package dev.flushpoint.agent.probe;

import dev.flushpoint.api.run.ProbeHistory;
import java.time.Duration;
import java.util.BitSet;

/** When one path's attempts succeeded and failed, in steps of fixed length. */
public final class PathHistoryBuffer {
    public static final Duration STEP = Duration.ofMillis(50);

    private final long origin;
    private final BitSet succeeded = new BitSet();
    private final BitSet failed = new BitSet();

    PathHistoryBuffer(long originNanos) {
        origin = originNanos;
    }

    synchronized void record(long startNanos, boolean success) {
        (success ? succeeded : failed).set((int) (Math.max(0, startNanos - origin) / STEP.toNanos()));
    }

    synchronized String cells(int stepsPerCell) {
        StringBuilder cells = new StringBuilder();
        for (int step = 0; step < Math.max(succeeded.length(), failed.length()); step += stepsPerCell) {
            boolean up = !succeeded.get(step, step + stepsPerCell).isEmpty();
            boolean down = !failed.get(step, step + stepsPerCell).isEmpty();
            cells.append(
                    up
                            ? (down ? ProbeHistory.MIXED : ProbeHistory.UP)
                            : (down ? ProbeHistory.DOWN : ProbeHistory.IDLE));
        }
        return cells.toString();
    }
}
