package dev.flushpoint.cli.base;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.registry.Kinds;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.schedule.ExperimentSchedule;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ListOptions;
import io.fabric8.kubernetes.api.model.ListOptionsBuilder;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.net.HttpURLConnection;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;

/** Finds experiments of any kind, and stops them. */
public record Experiments(KubernetesClient client) {
    public List<Experiment<?, ?>> all() {
        return list(Kinds.EXPERIMENTS, new ListOptions(), false);
    }

    /**
     * Skips a kind whose CRD is missing, since the plugin can be newer than the cluster's install.
     *
     * @param anyWillDo whether a kind that the user may not read is skipped too, if another kind has a match
     */
    private List<Experiment<?, ?>> list(
            List<Class<? extends Experiment<?, ?>>> types, ListOptions which, boolean anyWillDo) {
        List<Experiment<?, ?>> found = new ArrayList<>();
        List<KubernetesClientException> missing = new ArrayList<>();
        List<KubernetesClientException> forbidden = new ArrayList<>();
        for (Class<? extends Experiment<?, ?>> type : types) {
            try {
                found.addAll(client.resources(type).list(which).getItems());
            } catch (KubernetesClientException e) {
                switch (e.getCode()) {
                    case HttpURLConnection.HTTP_NOT_FOUND -> missing.add(e);
                    case HttpURLConnection.HTTP_FORBIDDEN -> forbidden.add(e);
                    default -> throw e;
                }
            }
        }
        if (!forbidden.isEmpty() && (found.isEmpty() || !anyWillDo)) {
            throw forbidden.getFirst();
        }
        if (!missing.isEmpty() && missing.size() == types.size()) {
            throw missing.getFirst();
        }
        return found;
    }

    /** Finds an experiment by its name, or by {@code kind/name} if several kinds share the name. */
    public Experiment<?, ?> named(String reference) {
        int slash = reference.indexOf('/');
        String prefix = reference.substring(0, Math.max(0, slash));
        String kind = prefix.toLowerCase(Locale.ROOT).replace("." + Names.GROUP, "");
        String name = reference.substring(slash + 1);
        List<Experiment<?, ?>> found = list(
                Kinds.EXPERIMENTS.stream()
                        .filter(type -> kind.isEmpty() || aliases(type).contains(kind))
                        .toList(),
                new ListOptionsBuilder()
                        .withFieldSelector("metadata.name=" + name)
                        .build(),
                true);
        if (found.isEmpty()) {
            throw CliException.usage(
                    "there is no experiment %s. Choose one from 'kubectl get flushpoint', or a schedule's run from 'kubectl flushpoint history'."
                            .formatted(reference));
        }
        if (found.size() > 1) {
            String choices = found.stream().map(Experiments::reference).collect(Collectors.joining(", "));
            throw CliException.usage("several kinds have that name. Write one of: " + choices);
        }
        return found.getFirst();
    }

    public List<Experiment<?, ?>> labelled(String selector) {
        ListOptions which = new ListOptionsBuilder().withLabelSelector(selector).build();
        return list(Kinds.EXPERIMENTS, which, false);
    }

    /** One experiment or, if none has that name and a schedule has, the experiments that it has made. */
    public List<Experiment<?, ?>> namedOrScheduled(String reference) {
        try {
            return List.of(named(reference));
        } catch (CliException none) {
            String name = reference.replaceFirst("(?i)^(exs|(experiment)?schedules?(\\.flushpoint\\.dev)?)/", "");
            ExperimentSchedule schedule = Reads.ifAllowed(() -> Reads.named(client, ExperimentSchedule.class, name))
                    .flatMap(found -> found)
                    .orElseThrow(() -> none);
            return all().stream()
                    .filter(experiment -> experiment.hasOwnerReferenceFor(schedule))
                    .toList();
        }
    }

    private static List<String> aliases(Class<?> type) {
        return List.of(
                HasMetadata.getSingular(type), HasMetadata.getPlural(type), CustomResource.getShortNames(type)[0]);
    }

    public static String reference(HasMetadata object) {
        return object.getKind().toLowerCase(Locale.ROOT) + "/"
                + object.getMetadata().getName();
    }

    /** The experiment's NodeRuns, starting with the node that has the worst verdict. */
    public List<NodeRun> runs(Experiment<?, ?> experiment) {
        List<String> worst = experiment.getStatus().nodes().stream()
                .map(result -> client.getKubernetesSerialization().convertValue(result, Map.class))
                .map(fields -> String.valueOf(fields.get("name")))
                .toList();
        String label = Names.labelValue(experiment.getMetadata().getName());
        return client.resources(NodeRun.class).withLabel(Names.EXPERIMENT, label).list().getItems().stream()
                .filter(run -> run.hasOwnerReferenceFor(experiment))
                .sorted(Comparator.comparingLong(run ->
                        Integer.toUnsignedLong(worst.indexOf(run.getSpec().node()))))
                .toList();
    }

    /** For output that adds to a verdict: a user who may not read NodeRuns, or a lost answer, must not cost that. */
    public List<NodeRun> runsIfReadable(Experiment<?, ?> experiment) {
        return Reads.ifReadable(() -> runs(experiment)).orElse(List.of());
    }

    public void abort(Experiment<?, ?> experiment) {
        client.resource(experiment).patch(PatchContext.of(PatchType.JSON_MERGE), "{\"spec\":{\"abort\":true}}");
    }

    /** Ends an experiment without the operator, so that it can be deleted. The nodes are not verified. */
    public <N> Experiment<?, N> abandon(Experiment<?, N> experiment) {
        Instant now = Instant.now();
        String summary =
                "Ended by force, without the operator. An agent ends its fault by its own deadline, but that was not observed: check the nodes as docs/runbook.md describes.";
        for (NodeRun run : runs(experiment)) {
            run.getMetadata().getAnnotations().putIfAbsent(Names.ABORT, Reason.AbortRequested.name());
            run.removeFinalizer(Names.FINALIZER);
            client.resource(run).update();
        }
        Experiment<?, N> stored = client.resource(experiment).require();
        ExperimentStatus<N> old = stored.getStatus();
        if (old.verdict() == null) {
            long generation = stored.getMetadata().getGeneration();
            var lost =
                    new ConditionUpdate(ConditionType.Restored, Condition.Status.Unknown, Reason.ResultLost, summary);
            List<Condition> conditions = Condition.with(old.conditions(), lost, generation, now);
            for (ConditionUpdate update : ConditionUpdate.outcome(Verdict.Error, Verdict.Error.name(), summary)
                    .toList()) {
                conditions = Condition.with(conditions, update, generation, now);
            }
            stored.setStatus(old.withResult(generation, Phase.Completed, Verdict.Error, summary, conditions));
            stored = client.resource(stored).updateStatus();
        }
        return stored.removeFinalizer(Names.FINALIZER) ? client.resource(stored).update() : stored;
    }
}
