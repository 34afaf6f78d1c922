package dev.flushpoint.api;

import java.util.List;

/** The part of a NodeRun's status that holds one kind's measurements. Trials are counted from 0. */
public interface TaskReport {
    /** Each path's probe results. Empty for a trial that has not finished. */
    List<ProbeResult> probesOf(int trial);
}
