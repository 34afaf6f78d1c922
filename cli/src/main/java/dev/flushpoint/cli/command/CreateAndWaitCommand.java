package dev.flushpoint.cli.command;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import dev.flushpoint.api.registry.Kinds;
import dev.flushpoint.cli.base.CliException;
import dev.flushpoint.cli.base.ExitCode;
import dev.flushpoint.cli.base.Experiments;
import dev.flushpoint.cli.result.NodeResults;
import dev.flushpoint.cli.view.Junit;
import dev.flushpoint.cli.view.Terminal;
import dev.flushpoint.results.Table;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.FieldValidateable;
import io.fabric8.kubernetes.client.dsl.Resource;
import io.fabric8.kubernetes.client.dsl.base.ResourceDefinitionContext;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** A subcommand that creates resources one after another, and waits for each. */
abstract class CreateAndWaitCommand extends ClusterCommand {
    @Mixin
    private final Output output = new Output();

    @Mixin
    private final Timeout timeout = new Timeout();

    @Option(names = "--junit", paramLabel = "FILE", description = "Also write the results as JUnit XML.")
    private @Nullable Path junit;

    abstract List<GenericKubernetesResource> manifests(KubernetesClient client) throws IOException;

    /** @param prefix starts the generated name, if no name is given */
    static GenericKubernetesResource manifest(Class<?> kind, @Nullable String name, String prefix, Object spec) {
        GenericKubernetesResource manifest = new GenericKubernetesResource();
        manifest.setApiVersion(HasMetadata.getApiVersion(kind));
        manifest.setKind(HasMetadata.getKind(kind));
        manifest.setMetadata(new ObjectMetaBuilder()
                .withName(name)
                .withGenerateName(name == null ? prefix : null)
                .build());
        manifest.setAdditionalProperty("spec", spec);
        return manifest;
    }

    @Override
    final ExitCode run(KubernetesClient client) throws IOException {
        List<GenericKubernetesResource> manifests = manifests(client);
        // All documents are validated first, so that a mistake cannot surface after a fault has been injected.
        requireDistinctNames(manifests, client.getNamespace());
        manifests.forEach(manifest -> prepared(client, manifest)
                .dryRun()
                .fieldValidation(FieldValidateable.Validation.STRICT)
                .create());
        List<Junit.Case> cases = new ArrayList<>();
        List<HasMetadata> results = new ArrayList<>();
        Terminal terminal = output.terminal();
        ProgressWatcher watcher = new ProgressWatcher(client, terminal, timeout.or(Duration.ZERO)).catchingInterrupts();
        ExitCode exit = ExitCode.GOOD;
        boolean stopped = false;
        for (GenericKubernetesResource manifest : manifests) {
            // After an abort or an error, no further fault is started.
            if (watcher.interrupted() || stopped) {
                terminal.note("Not run: the remaining %d of %d documents."
                        .formatted(manifests.size() - results.size(), manifests.size()));
                exit = ExitCode.OTHER;
                break;
            }
            Instant start = Instant.now();
            // The JUnit file shows an error for this document until there is a result.
            String name = requireNonNullElse(manifest.getMetadata().getName(), "generated");
            String unfinished = "The command ended before there was a result.";
            cases.add(new Junit.Case(manifest.getKind(), name, ExitCode.OTHER, "NoResult", unfinished, Duration.ZERO));
            write(cases);
            HasMetadata created = create(client, manifest);
            terminal.note(Experiments.reference(created) + " created");
            Junit.Case ended;
            if (created instanceof Experiment<?, ?> started) {
                Experiment<?, ?> experiment = watcher.follow(started);
                ExperimentStatus<?> status = experiment.getStatus();
                Verdict verdict = requireNonNull(status.verdict());
                ended = Junit.Case.of(experiment, ExitCode.of(verdict), verdict.name(), status.summary(), start);
                NodeResults nodes = NodeResults.of(status, new Experiments(client).runsIfReadable(experiment));
                printDetail(status, nodes, terminal);
                cases.set(cases.size() - 1, ended);
                cases.addAll(Junit.casesOfNodes(ended, nodes));
                stopped = verdict == Verdict.Aborted || verdict == Verdict.Error;
                results.add(experiment);
            } else {
                ServiceDiagnosis diagnosis = watcher.follow((ServiceDiagnosis) created);
                DiagnosisStatus status = diagnosis.getStatus();
                String reason = Condition.find(status.conditions(), ConditionType.Complete)
                        .orElseThrow()
                        .reason();
                ended = Junit.Case.of(
                        diagnosis, ExitCode.ofReady(status.conditions()), reason, status.summary(), start);
                cases.set(cases.size() - 1, ended);
                results.add(diagnosis);
            }
            // The verdict comes last, where a reader and a script look for it.
            if (output.forPeople()) {
                terminal.verdict(ended.exit(), ended.outcome(), ended.summary());
            }
            write(cases);
            exit = exit.or(ended.exit());
        }
        output.print(results, false);
        return exit;
    }

    private void printDetail(ExperimentStatus<?> status, NodeResults nodes, Terminal terminal) {
        if (!output.forPeople()) {
            return;
        }
        Table collateral = Table.of(status.collateral());
        if (!collateral.rows().isEmpty()) {
            terminal.table(collateral);
        }
        if (nodes.all().size() > 1) {
            terminal.table(nodes.table());
        }
        nodes.overruns().forEach(terminal::note);
        status.recommendations().stream()
                .filter(_ -> status.verdict() == Verdict.Failed)
                .forEach(made -> {
                    terminal.print("Change: " + Text.printable(made.change()));
                    terminal.print("Prove:  " + Text.printable(made.proof()));
                });
    }

    /** The API server's dry run cannot detect duplicate names, because a dry run creates nothing. */
    private static void requireDistinctNames(List<GenericKubernetesResource> manifests, String namespace) {
        Set<String> seen = new HashSet<>();
        for (GenericKubernetesResource manifest : manifests) {
            String scope = Namespaced.class.isAssignableFrom(typeOf(manifest))
                    ? requireNonNullElse(manifest.getMetadata().getNamespace(), namespace)
                    : "";
            if (manifest.getMetadata().getName() != null && !seen.add(scope + " " + Experiments.reference(manifest))) {
                throw CliException.usage(
                        "two documents are both %s, and each runs only once. Rename one, or use metadata.generateName."
                                .formatted(Experiments.reference(manifest)));
            }
        }
    }

    private void write(List<Junit.Case> cases) throws IOException {
        if (junit != null) {
            Files.writeString(junit, Junit.of(cases));
        }
    }

    private static Class<? extends HasMetadata> typeOf(GenericKubernetesResource manifest) {
        Map<String, Class<? extends HasMetadata>> kinds = new LinkedHashMap<>();
        Kinds.EXPERIMENTS.forEach(kind -> kinds.put(kind.getSimpleName(), kind));
        kinds.put(ServiceDiagnosis.class.getSimpleName(), ServiceDiagnosis.class);
        return Optional.ofNullable(kinds.get(manifest.getKind()))
                .orElseThrow(() -> CliException.usage(
                        "the kind '%s' cannot be run. Write one of: %s. To try a schedule, apply it and use --schedule NAME."
                                .formatted(manifest.getKind(), String.join(", ", kinds.keySet()))));
    }

    /** Returns the created object in its own type. */
    static HasMetadata create(KubernetesClient client, GenericKubernetesResource manifest) {
        return client.getKubernetesSerialization()
                .convertValue(prepared(client, manifest).create(), typeOf(manifest));
    }

    private static Resource<GenericKubernetesResource> prepared(
            KubernetesClient client, GenericKubernetesResource manifest) {
        return client.genericKubernetesResources(ResourceDefinitionContext.fromResourceType(typeOf(manifest)))
                .resource(manifest);
    }
}
