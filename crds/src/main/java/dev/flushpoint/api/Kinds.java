package dev.flushpoint.api;

import dev.flushpoint.api.flush.RuleFlushExperiment;
import dev.flushpoint.api.outage.ProxyOutageExperiment;
import dev.flushpoint.api.pressure.ConntrackPressure;
import dev.flushpoint.api.rollout.RolloutExperiment;
import java.util.List;

/** The kinds of experiment. */
public final class Kinds {
    public static final List<Class<? extends Experiment<?, ?>>> EXPERIMENTS = List.of(
            RuleFlushExperiment.class, ConntrackPressure.class, ProxyOutageExperiment.class, RolloutExperiment.class);

    private Kinds() {}
}
