package dev.flushpoint.operator.experiment;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.registry.Kinds;
import dev.flushpoint.operator.kube.Events;
import dev.flushpoint.operator.kube.Events.EventDraft;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import jakarta.inject.Singleton;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jboss.logging.Logger;

/** Turns a change of status into Events, a log line and a metric. */
@Singleton
public final class ExperimentEvents {
    private static final Logger LOG = Logger.getLogger(ExperimentEvents.class);
    private static final Set<String> SILENT_TYPES = Set.of(ConditionType.Ready.name(), ConditionType.Stalled.name());
    private static final Set<String> SILENT_REASONS = Set.of(
            Reason.InProgress.name(),
            Reason.WaitingForAgent.name(),
            Reason.Verifying.name(),
            Reason.NothingTouched.name());

    private final Events events;
    private final MeterRegistry metrics;

    ExperimentEvents(Events events, MeterRegistry metrics) {
        this.events = events;
        this.metrics = metrics;
        // Register each counter at 0: Prometheus shows no increase for a series that first appears at 1.
        Kinds.EXPERIMENTS.forEach(
                kind -> Stream.of(Verdict.values()).forEach(verdict -> ended(kind.getSimpleName(), verdict)));
    }

    private Counter ended(String kind, Verdict verdict) {
        return metrics.counter("flushpoint.experiments", "kind", kind, "verdict", verdict.name());
    }

    void announce(Experiment<?, ?> experiment, ExperimentStatus<?> old) {
        ExperimentStatus<?> status = experiment.getStatus();
        drafts(old, status).forEach(draft -> events.on(experiment, draft));
        new ServiceEvents(experiment, old).drafts().forEach(events::onService);
        Verdict verdict = status.verdict();
        if (verdict != null && old.verdict() == null) {
            LOG.infof("%s: %s: %s", experiment.getMetadata().getName(), verdict, status.summary());
            ended(experiment.getKind(), verdict).increment();
        }
    }

    /** One Event for each condition reason that the old status did not have. */
    static List<EventDraft> drafts(ExperimentStatus<?> old, ExperimentStatus<?> status) {
        Set<String> announced = new HashSet<>(SILENT_REASONS);
        old.conditions().forEach(condition -> announced.add(condition.reason()));
        // Every experiment is briefly Queued after selecting its nodes, which is not worth an Event.
        if (old.selected().isEmpty()) {
            announced.add(Reason.Queued.name());
        } else if (!Objects.equals(old.summary(), status.summary())) {
            announced.remove(Reason.Queued.name());
        }
        return status.conditions().stream()
                .filter(each -> !SILENT_TYPES.contains(each.type()) && announced.add(each.reason()))
                .map(each -> EventDraft.of(each.reason(), warns(each, status), each, "the experiment"))
                .toList();
    }

    private static boolean warns(Condition condition, ExperimentStatus<?> status) {
        Verdict verdict = status.verdict();
        return condition.type().equals(ConditionType.Complete.name())
                ? verdict != null && !verdict.good()
                : condition.status() == Condition.Status.False && verdict != Verdict.Planned;
    }
}
