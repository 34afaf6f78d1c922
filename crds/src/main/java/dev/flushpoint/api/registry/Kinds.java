package dev.flushpoint.api.registry;

import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.churn.ServiceChurnExperiment;
import dev.flushpoint.api.diagnosis.DiagnosisDetail;
import dev.flushpoint.api.diagnosis.NodeInspection;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import dev.flushpoint.api.flush.RuleFlushExperiment;
import dev.flushpoint.api.node.NodeDataplane;
import dev.flushpoint.api.outage.ProxyOutageExperiment;
import dev.flushpoint.api.pressure.ConntrackPressure;
import dev.flushpoint.api.rollout.RolloutExperiment;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.schedule.ExperimentSchedule;
import io.fabric8.kubernetes.client.CustomResource;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Flushpoint's kinds. */
public final class Kinds {
    public static final List<Class<? extends Experiment<?, ?>>> EXPERIMENTS = List.of(
            RuleFlushExperiment.class,
            ConntrackPressure.class,
            ProxyOutageExperiment.class,
            RolloutExperiment.class,
            ServiceChurnExperiment.class);

    public static final List<Class<? extends CustomResource<?, ?>>> ALL =
            Stream.<Class<? extends CustomResource<?, ?>>>concat(
                            EXPERIMENTS.stream(),
                            Stream.of(
                                    ExperimentSchedule.class,
                                    ServiceDiagnosis.class,
                                    DiagnosisDetail.class,
                                    NodeDataplane.class,
                                    NodeRun.class,
                                    NodeInspection.class))
                    .toList();

    private Kinds() {}

    /** A kind's field in a schedule's template: {@code ruleFlush} for RuleFlushExperiment. */
    public static String templateField(Class<?> kind) {
        String name = kind.getSimpleName().replaceFirst("Experiment$", "");
        return Character.toLowerCase(name.charAt(0)) + name.substring(1);
    }

    /** The kind of experiment in a schedule's template. Empty if only a later release knows it. */
    public static Optional<Class<? extends Experiment<?, ?>>> ofTemplate(Map<String, ?> template) {
        return EXPERIMENTS.stream()
                .filter(kind -> template.containsKey(templateField(kind)))
                .findFirst();
    }
}
