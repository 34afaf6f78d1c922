package dev.flushpoint.cli.command;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Names;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.registry.Kinds;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.cli.base.CliException;
import dev.flushpoint.cli.base.Dataplanes;
import dev.flushpoint.cli.base.ExitCode;
import dev.flushpoint.cli.base.Experiments;
import dev.flushpoint.cli.base.OperatorLease;
import dev.flushpoint.cli.view.Color;
import dev.flushpoint.cli.view.Terminal;
import io.fabric8.kubernetes.api.model.APIResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.api.model.authorization.v1.SelfSubjectAccessReviewBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;

@CommandLine.Command(name = "doctor", description = "Say whether this cluster is ready for Flushpoint, and why not.")
public final class DoctorCommand extends ClusterCommand {

    @Mixin
    private final Output output = new Output();

    /** Only "problem" and "unknown" make the cluster not ready. */
    enum State {
        ok,
        note,
        problem,
        unknown;

        ExitCode exitCode() {
            return this == problem ? ExitCode.FAILED : this == unknown ? ExitCode.OTHER : ExitCode.GOOD;
        }
    }

    record Line(String check, State state, String detail) {}

    record Result(State state, String detail) {
        static Result problem(String detail) {
            return new Result(State.problem, detail);
        }

        static Result of(boolean good, String ifGood, State otherwise, String ifNot) {
            return good ? new Result(State.ok, ifGood) : new Result(otherwise, ifNot);
        }
    }

    @Override
    ExitCode run(KubernetesClient client) {

        String version = "Kubernetes " + client.getKubernetesVersion().getGitVersion();
        List<Line> lines =
                new ArrayList<>(List.of(new Line("Cluster", State.ok, version), line("CRDs", () -> crds(client))));
        if (lines.getLast().state == State.ok) {
            lines.addAll(List.of(
                    line("Operator", () -> operator(client, deployment(client))),
                    line("Agents", () -> agents(client)),
                    line("kube-proxy", () -> dataplanes(client)),
                    line("Restores", () -> restores(client)),
                    line("Experiments", () -> experiments(client, deployment(client)))));
            if (lines.getLast().state == State.ok) {
                lines.addAll(
                        List.of(line("Opt-in", () -> optIn(client)), line("Permission", () -> permission(client))));
            }
        }
        List<ExitCode> exits = lines.stream().map(line -> line.state.exitCode()).toList();
        ExitCode worst = exits.contains(ExitCode.FAILED) ? ExitCode.FAILED : Collections.max(exits);
        if (output.forPeople()) {
            Terminal terminal = output.terminal();
            for (Line line : lines) {
                Color color = line.state == State.note ? Color.YELLOW : Color.of(line.state.exitCode());
                String state = terminal.paint(color, "%-8s".formatted(line.state));
                terminal.print("%-11s %s %s".formatted(line.check, state, Text.printable(line.detail)));
            }
            terminal.print(
                    worst == ExitCode.GOOD
                            ? "\nThis cluster is ready."
                            : worst == ExitCode.FAILED
                                    ? "\nThis cluster is not ready."
                                    : "\nNot everything could be checked.");
        }
        output.print(lines);
        return worst;
    }

    private static Line line(String check, Supplier<Result> look) {
        try {
            Result result = look.get();
            return new Line(check, result.state, result.detail);
        } catch (KubernetesClientException e) {
            return new Line(
                    check, State.unknown, String.valueOf(CliException.of(e).getMessage()));
        }
    }

    private static Result crds(KubernetesClient client) {
        Set<String> served = Optional.ofNullable(client.getApiResources(Names.GROUP + "/" + Names.VERSION)).stream()
                .flatMap(list -> list.getResources().stream())
                .map(APIResource::getKind)
                .collect(Collectors.toSet());
        List<String> missing = Kinds.ALL.stream()
                .map(Class::getSimpleName)
                .filter(kind -> !served.contains(kind))
                .toList();
        return Result.of(
                missing.isEmpty(),
                "All are installed.",
                State.problem,
                served.isEmpty()
                        ? "None is installed. Install the chart."
                        : "%s missing. Apply crds.yaml.".formatted(missing));
    }

    private static Result operator(KubernetesClient client, Optional<Deployment> found) {
        if (found.isEmpty()) {
            return Result.problem("It is not installed. Install the chart.");
        }
        String namespace = found.get().getMetadata().getNamespace();
        if (requireNonNullElse(found.get().getStatus().getAvailableReplicas(), 0) == 0) {
            return Result.problem("No pod is available. See 'kubectl -n %s describe deployment flushpoint-operator'."
                    .formatted(namespace));
        }
        if (!new OperatorLease(client).awaitRenewal(OperatorLease.AWAY_AFTER)) {
            return Result.problem(
                    "Its pod runs, but does not renew its Lease. See 'kubectl -n %s logs deployment/flushpoint-operator'."
                            .formatted(namespace));
        }
        var stopSwitch = client.configMaps().inNamespace(namespace).withName(Names.STOP_SWITCH);
        return Result.of(
                stopSwitch.get() == null,
                "It runs in %s.".formatted(namespace),
                State.problem,
                "The stop switch is on. To allow faults, run 'kubectl -n %s delete configmap %s'."
                        .formatted(namespace, Names.STOP_SWITCH));
    }

    private static Optional<Deployment> deployment(KubernetesClient client) {
        var all = client.apps().deployments().inAnyNamespace().withLabels(Dataplanes.labels("operator"));
        return all.list().getItems().stream().findFirst();
    }

    private static Optional<DaemonSet> daemonSet(KubernetesClient client) {
        var all = client.apps().daemonSets().inAnyNamespace().withLabel("app.kubernetes.io/name", "flushpoint");
        return all.list().getItems().stream().findFirst();
    }

    private static boolean hasVariable(PodSpec pod, String name, String value) {
        return pod.getContainers().stream()
                .flatMap(container -> container.getEnv().stream())
                .anyMatch(variable -> variable.getName().equals(name) && value.equals(variable.getValue()));
    }

    private static Result agents(KubernetesClient client) {
        DaemonSet set = daemonSet(client).orElse(null);
        if (set == null) {
            return Result.problem("They are not installed. Install the chart.");
        }
        int ready = set.getStatus().getNumberReady();
        int desired = set.getStatus().getDesiredNumberScheduled();
        String count = "%d of %d are Ready.".formatted(ready, desired);
        String advice =
                " Their namespace must admit privileged pods: see 'kubectl -n %s describe daemonset flushpoint-agent'."
                        .formatted(set.getMetadata().getNamespace());
        return Result.of(ready > 0 && ready == desired, count, State.problem, count + advice);
    }

    private static Result dataplanes(KubernetesClient client) {
        Map<String, ExitCode> health = Dataplanes.read(client).stream()
                .collect(Collectors.toMap(node -> node.getMetadata().getName(), Dataplanes::health));
        PodSpec agent = Dataplanes.ifAllowed(() -> daemonSet(client))
                .flatMap(set -> set)
                .map(set -> set.getSpec().getTemplate().getSpec())
                .orElseGet(PodSpec::new);
        return dataplanes(
                health,
                agent,
                Dataplanes.ifAllowed(() -> client.nodes().list().getItems()).orElse(List.of()));
    }

    /** A node that reports nothing is only a note if the install leaves it out on purpose. */
    static Result dataplanes(Map<String, ExitCode> health, PodSpec agent, List<Node> nodes) {
        int broken = Collections.frequency(health.values(), ExitCode.FAILED);
        if (broken == 0 && hasVariable(agent, "FLUSHPOINT_WATCH", "false")) {
            return new Result(State.note, "Not checked, because the chart's watch.enabled is false.");
        }
        long excluded = nodes.stream()
                .map(Node::getMetadata)
                .filter(node -> health.get(node.getName()) == ExitCode.OTHER)
                .filter(node -> !node.getLabels()
                        .entrySet()
                        .containsAll(agent.getNodeSelector().entrySet()))
                .count();
        long unknown = Collections.frequency(health.values(), ExitCode.OTHER) - excluded;
        if (health.isEmpty() || broken + unknown > 0) {
            return new Result(
                    broken > 0 ? State.problem : State.unknown,
                    "Of %d nodes, %d have a problem and %d could not be checked. See 'kubectl flushpoint nodes'."
                            .formatted(health.size(), broken, unknown + excluded));
        }
        String healthy =
                "It is healthy and in sync on %d of %d nodes.".formatted(health.size() - excluded, health.size());
        return Result.of(
                excluded == 0, healthy, State.note, healthy + " The chart's agent.nodeSelector leaves out the rest.");
    }

    private static Result experiments(KubernetesClient client, Optional<Deployment> operator) {
        if (operator.isEmpty()) {
            List<String> stuck = new Experiments(client)
                    .all().stream()
                            .filter(each -> each.getStatus().verdict() == null || each.hasFinalizer(Names.FINALIZER))
                            .map(Experiments::reference)
                            .toList();
            return Result.problem(
                    stuck.isEmpty()
                            ? "None can run without the operator."
                            : "%s cannot end or be deleted without the operator. Install the chart again, or run 'kubectl flushpoint abort --all --force'."
                                    .formatted(String.join(", ", stuck)));
        }
        PodSpec pod = operator.get().getSpec().getTemplate().getSpec();
        boolean diagnoseOnly = hasVariable(pod, "FLUSHPOINT_DIAGNOSE_ONLY", "true");
        return Result.of(!diagnoseOnly, "This install allows them.", State.note, Names.DIAGNOSE_ONLY);
    }

    private static Result restores(KubernetesClient client) {
        List<String> nodes = client.resources(NodeRun.class).withLabel(Names.OPEN).list().getItems().stream()
                .filter(run -> run.getStatus().phase() == Phase.Completed
                        && !run.getStatus().settled())
                .map(run -> run.getSpec().node())
                .toList();
        return Result.of(
                nodes.isEmpty(),
                "No finished run has left a node unchecked.",
                State.problem,
                "%s not known to be clean. Follow docs/runbook.md.".formatted(nodes));
    }

    private static Result optIn(KubernetesClient client) {
        var optedIn = client.nodes().withLabel(Names.ALLOW_FAULTS, "true");
        int count = optedIn.list().getItems().size();
        return Result.of(
                count > 0,
                "Nodes that take faults: %d.".formatted(count),
                State.note,
                "No node takes faults. For experiments, run 'kubectl label node NODE %s=true'."
                        .formatted(Names.ALLOW_FAULTS));
    }

    private static Result permission(KubernetesClient client) {
        var review = new SelfSubjectAccessReviewBuilder()
                .withNewSpec()
                .withNewResourceAttributes()
                .withGroup(Names.GROUP)
                .withResource(HasMetadata.getPlural(Kinds.EXPERIMENTS.getFirst()))
                .withVerb("create")
                .endResourceAttributes()
                .endSpec()
                .build();
        boolean allowed = client.authorization()
                .v1()
                .selfSubjectAccessReview()
                .create(review)
                .getStatus()
                .getAllowed();
        return Result.of(
                allowed,
                "You may run experiments.",
                State.note,
                "You may not run experiments. That takes the role flushpoint-experimenter.");
    }
}
