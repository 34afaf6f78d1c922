package dev.flushpoint.cli.history;

import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.schedule.ExperimentSchedule;
import dev.flushpoint.api.schedule.HistoryEntry;
import dev.flushpoint.cli.base.CliException;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** Reads earlier results, from a schedule's history or from the experiments themselves. */
public final class StoredRuns {
    private StoredRuns() {}

    /** @param reference a name, with or without its kind */
    public static ExperimentSchedule schedule(KubernetesClient client, String reference) {
        String name = reference.replaceFirst("(?i)^(exs|(experiment)?schedules?(\\.flushpoint\\.dev)?)/", "");
        List<ExperimentSchedule> all =
                client.resources(ExperimentSchedule.class).list().getItems();
        List<String> names =
                all.stream().map(each -> each.getMetadata().getName()).sorted().toList();
        return all.stream()
                .filter(each -> each.getMetadata().getName().equals(name))
                .findFirst()
                .orElseThrow(() -> CliException.usage("there is no ExperimentSchedule %s. %s"
                        .formatted(
                                name,
                                names.isEmpty()
                                        ? "This cluster has none: 'kubectl flushpoint history' lists its experiments."
                                        : "Choose one of: " + String.join(", ", names) + ".")));
    }

    /** The finished experiments, newest first. */
    public static List<HistoryEntry> entries(List<Experiment<?, ?>> experiments) {
        return experiments.stream()
                .flatMap(experiment -> entry(experiment).stream())
                .sorted(Comparator.comparing(HistoryEntry::time).reversed().thenComparing(HistoryEntry::name))
                .toList();
    }

    /** Empty until the experiment has a verdict. */
    public static Optional<HistoryEntry> entry(Experiment<?, ?> experiment) {
        ExperimentStatus<?> status = experiment.getStatus();
        String created = experiment.getMetadata().getCreationTimestamp();
        return Optional.ofNullable(status.verdict())
                .map(_ -> HistoryEntry.of(experiment, created, String.valueOf(status.summary()), ""));
    }
}
