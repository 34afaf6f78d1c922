package dev.flushpoint.api;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The part of a NodeRun's status that holds one kind's measurements. Trials are counted from 0. */
public interface TaskReport {
    /** Each path's probe results. Empty for a trial that has not finished. */
    List<ProbeResult> probesOf(int trial);

    /** Labelled moments for a report's chart, in milliseconds after the injection. */
    default List<Map.Entry<String, Long>> chartMarks(int trial, @Nullable ProxyInfo proxy) {
        return List.of();
    }
}
