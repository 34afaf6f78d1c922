package dev.flushpoint.cli;

import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.Kinds;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.run.NodeRun;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;

/** Finds experiments of any kind, and stops them. */
public record Experiments(KubernetesClient client) {
    public List<Experiment<?, ?>> all() {
        return Kinds.EXPERIMENTS.stream()
                .<Experiment<?, ?>>flatMap(kind -> client.resources(kind).list().getItems().stream())
                .toList();
    }

    /** By its name, or by {@code kind/name} where that is not enough. */
    public Experiment<?, ?> named(String reference) {
        String kind = reference.contains("/")
                ? reference
                        .substring(0, reference.indexOf('/'))
                        .toLowerCase(Locale.ROOT)
                        .replace("." + Names.GROUP, "")
                : "";
        String name = reference.substring(reference.indexOf('/') + 1);
        List<Experiment<?, ?>> found = Kinds.EXPERIMENTS.stream()
                .filter(type -> kind.isEmpty()
                        || List.of(
                                        HasMetadata.getSingular(type),
                                        HasMetadata.getPlural(type),
                                        CustomResource.getShortNames(type)[0])
                                .contains(kind))
                .<Experiment<?, ?>>flatMap(
                        type -> client.resources(type).withField("metadata.name", name).list().getItems().stream())
                .toList();
        if (found.size() != 1) {
            throw new Problem(
                    Exit.USAGE,
                    found.isEmpty()
                            ? "there is no experiment %s. Choose one from 'kubectl get flushpoint'."
                                    .formatted(reference)
                            : "several kinds have that name. Write one of: "
                                    + found.stream().map(Experiments::reference).collect(Collectors.joining(", ")));
        }
        return found.getFirst();
    }

    public static String reference(HasMetadata object) {
        return object.getKind().toLowerCase(Locale.ROOT) + "/"
                + object.getMetadata().getName();
    }

    /** The worst node's first. */
    public List<NodeRun> runs(Experiment<?, ?> experiment) {
        List<String> worst = experiment.getStatus().nodes().stream()
                .map(result -> String.valueOf(client.getKubernetesSerialization()
                        .convertValue(result, Map.class)
                        .get("name")))
                .toList();
        return client
                .resources(NodeRun.class)
                .withLabel(
                        Names.EXPERIMENT,
                        Names.labelValue(experiment.getMetadata().getName()))
                .list()
                .getItems()
                .stream()
                .filter(run -> run.hasOwnerReferenceFor(experiment))
                .sorted(Comparator.comparingLong(run ->
                        Integer.toUnsignedLong(worst.indexOf(run.getSpec().node()))))
                .toList();
    }

    public void abort(Experiment<?, ?> experiment) {
        client.resource(experiment).patch(PatchContext.of(PatchType.JSON_MERGE), "{\"spec\":{\"abort\":true}}");
    }
}
