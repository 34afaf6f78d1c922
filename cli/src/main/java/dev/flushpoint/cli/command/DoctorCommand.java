package dev.flushpoint.cli.command;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.node.NodeDataplane;
import dev.flushpoint.api.registry.Kinds;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.schedule.ExperimentSchedule;
import dev.flushpoint.cli.base.CliException;
import dev.flushpoint.cli.base.ExitCode;
import dev.flushpoint.cli.base.Experiments;
import dev.flushpoint.cli.base.NodeDataplanes;
import dev.flushpoint.cli.base.OperatorLease;
import dev.flushpoint.cli.base.Placement;
import dev.flushpoint.cli.base.Reads;
import dev.flushpoint.cli.base.Workloads;
import dev.flushpoint.cli.view.Terminal;
import dev.flushpoint.cli.view.Terminal.Color;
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
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;

@CommandLine.Command(name = "doctor", description = "Say whether this cluster is ready for Flushpoint, and why not.")
public final class DoctorCommand extends ClusterCommand {

    /** As the chart's kubeVersion. */
    private static final int OLDEST_MINOR = 30;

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

    record Result(State state, String detail) {}

    @Override
    ExitCode run(KubernetesClient client) {

        List<Line> lines = new ArrayList<>();
        lines.add(cluster(client.getKubernetesVersion().getGitVersion()));
        lines.add(line("CRDs", () -> crds(client)));
        if (lines.getLast().state == State.ok) {
            lines.add(line("Operator", () -> operator(client)));
            lines.add(line("Agents", () -> agents(client)));
            lines.add(line("Probe pods", () -> probePods(client)));
            lines.add(line("kube-proxy", () -> dataplanes(client)));

            lines.add(line("Restores", () -> restores(client)));
            lines.add(line("Schedules", () -> schedules(client)));
            lines.add(line("Experiments", () -> experiments(client)));
        }
        if (lines.getLast().state == State.ok) {
            lines.add(line("Opt-in", () -> optIn(client)));
            lines.add(line("Permission", () -> permission(client)));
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
            String notGood =
                    worst == ExitCode.FAILED ? "This cluster is not ready." : "Not everything could be checked.";
            terminal.print("\n" + (worst == ExitCode.GOOD ? "This cluster is ready." : notGood));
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

    static Line cluster(String version) {
        Matcher minor = Pattern.compile("v1\\.(\\d{1,4})\\.").matcher(version);
        return minor.lookingAt() && Integer.parseInt(minor.group(1)) < OLDEST_MINOR
                ? new Line(
                        "Cluster",
                        State.problem,
                        "Kubernetes %s. Flushpoint needs 1.%d or later.".formatted(version, OLDEST_MINOR))
                : new Line("Cluster", State.ok, "Kubernetes " + version);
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
        if (served.isEmpty()) {
            return new Result(State.problem, "None is installed. Install the chart.");
        }
        return missing.isEmpty()
                ? new Result(State.ok, "All are installed.")
                : new Result(State.problem, missing + " missing. Apply crds.yaml.");
    }

    private static Result operator(KubernetesClient client) {
        Optional<Deployment> found = Workloads.deployment(client, "operator");
        if (found.isEmpty()) {
            return new Result(State.problem, "It is not installed. Install the chart.");
        }
        String namespace = found.get().getMetadata().getNamespace();
        if (requireNonNullElse(found.get().getStatus().getAvailableReplicas(), 0) == 0) {
            String why = Workloads.whyNotReady(
                    client, found.get(), found.get().getSpec().getSelector());
            return new Result(State.problem, "No pod is available. %s %s".formatted(why, Names.UNDER_DEFAULT_DENY));
        }
        if (!new OperatorLease(client).awaitRenewal(OperatorLease.AWAY_AFTER)) {
            String advice = "See 'kubectl -n %s logs deployment/flushpoint-operator'.".formatted(namespace);
            return new Result(State.problem, "Its pod runs, but does not renew its Lease. " + advice);
        }
        var stopSwitch = client.configMaps().inNamespace(namespace).withName(Names.STOP_SWITCH);
        String turnOff = "kubectl -n %s delete configmap %s".formatted(namespace, Names.STOP_SWITCH);
        return stopSwitch.get() == null
                ? new Result(State.ok, "It runs in %s.".formatted(namespace))
                : new Result(State.problem, "The stop switch is on. To allow faults, run '%s'.".formatted(turnOff));
    }

    private static boolean hasVariable(PodSpec pod, String name, String value) {
        return pod.getContainers().stream()
                .flatMap(container -> container.getEnv().stream())
                .anyMatch(variable -> variable.getName().equals(name) && value.equals(variable.getValue()));
    }

    private static Result agents(KubernetesClient client) {
        return Workloads.daemonSet(client, "agent")
                .map(set -> pods(client, set))
                .orElse(new Result(State.problem, "They are not installed. Install the chart."));
    }

    private static Result pods(KubernetesClient client, DaemonSet set) {
        int ready = requireNonNullElse(set.getStatus().getNumberReady(), 0);
        int desired = requireNonNullElse(set.getStatus().getDesiredNumberScheduled(), 0);
        if (desired == 0) {
            return new Result(
                    State.problem,
                    "No node fits the chart's agent.nodeSelector, agent.affinity and agent.tolerations.");
        }
        String count = "%d of %d are Ready.".formatted(ready, desired);
        return ready == desired
                ? new Result(State.ok, count)
                : new Result(
                        State.problem,
                        count + " "
                                + Workloads.whyNotReady(
                                        client, set, set.getSpec().getSelector()));
    }

    /** Also names the nodes that have an agent and, because of a taint, no probe pod. */
    private static Result probePods(KubernetesClient client) {
        DaemonSet set = Workloads.daemonSet(client, "watch-probe").orElse(null);
        if (set == null) {
            return new Result(State.note, "None is installed, so no Service is probed. See the chart's watch.probe.");
        }
        Result pods = pods(client, set);
        Placement agents = Placement.of(Workloads.daemonSet(client, "agent").orElse(set));
        Map<String, String> keptOff = new TreeMap<>();
        for (Node node : Reads.listIfAllowed(client.nodes()).orElse(List.of())) {
            if (agents.excludes(node).isEmpty()) {
                Placement.of(set)
                        .excludes(node)
                        .ifPresent(why -> keptOff.put(node.getMetadata().getName(), why));
            }
        }
        return keptOff.isEmpty()
                ? pods
                : new Result(
                        pods.state == State.ok ? State.note : pods.state,
                        "%s No new one starts on %s Unless the CNI will remove such a taint, add its key to that value."
                                .formatted(pods.detail, String.join(" ", Text.grouped(keptOff))));
    }

    private static Result dataplanes(KubernetesClient client) {
        NodeDataplanes.Coverage coverage = NodeDataplanes.read(client);
        boolean watchIsOff = Reads.ifAllowed(() -> Workloads.daemonSet(client, "agent"))
                .flatMap(set -> set)
                .filter(set -> hasVariable(set.getSpec().getTemplate().getSpec(), "FLUSHPOINT_WATCH", "false"))
                .isPresent();
        Result result = dataplanes(
                coverage.nodes().stream().map(NodeDataplanes::health).toList(), coverage.leftOut(), watchIsOff);
        long blocked =
                coverage.nodes().stream().filter(DoctorCommand::blockedByPolicy).count();
        return blocked == 0
                ? result
                : new Result(
                        result.state,
                        "%s On %d a policy stops the probes. %s"
                                .formatted(result.detail, blocked, Names.UNDER_DEFAULT_DENY));
    }

    /** A node that reports nothing is only a note if the install leaves it out on purpose. */
    static Result dataplanes(List<ExitCode> health, Map<String, String> leftOut, boolean watchIsOff) {
        int broken = Collections.frequency(health, ExitCode.FAILED);
        if (broken == 0 && watchIsOff) {
            return new Result(State.note, "Not checked, because the chart's watch.enabled is false.");
        }
        String rest =
                Text.grouped(leftOut).stream().map(" Not counted: "::concat).collect(Collectors.joining());
        int unknown = Collections.frequency(health, ExitCode.OTHER);
        if (health.isEmpty() || broken + unknown > 0) {
            return new Result(
                    broken > 0 ? State.problem : State.unknown,
                    "Of %d nodes, %d have a problem and %d could not be checked. See 'kubectl flushpoint nodes'.%s"
                            .formatted(health.size(), broken, unknown, rest));
        }
        return new Result(
                leftOut.isEmpty() ? State.ok : State.note,
                "It is healthy and in sync on %d of %d nodes.%s"
                        .formatted(health.size(), health.size() + leftOut.size(), rest));
    }

    private static boolean blockedByPolicy(NodeDataplane node) {
        return node.getStatus()
                .condition(ConditionType.ServicesReachable)
                .filter(reachable -> reachable.reason().equals(Reason.BlockedByPolicy.name()))
                .isPresent();
    }

    /** The chart's test may not list schedules, so that a user's mistake in one cannot fail an upgrade. */
    private static Result schedules(KubernetesClient client) {
        var all = Reads.listIfAllowed(client.resources(ExperimentSchedule.class));
        if (all.isEmpty()) {
            return new Result(State.note, "Not checked, because you may not list them.");
        }
        Map<String, String> notReady = new TreeMap<>();
        all.get()
                .forEach(schedule -> schedule.getStatus()
                        .condition(ConditionType.Ready)
                        .filter(ready -> ready.status() == Condition.Status.False)
                        .ifPresent(ready -> notReady.put(schedule.getMetadata().getName(), ready.message())));
        return notReady.isEmpty()
                ? new Result(State.ok, all.get().isEmpty() ? "There are none." : "None is kept from running.")
                : new Result(State.problem, String.join(" ", Text.grouped(notReady)));
    }

    private static Result experiments(KubernetesClient client) {
        Optional<Deployment> operator = Workloads.deployment(client, "operator");
        if (operator.isEmpty()) {
            List<Experiment<?, ?>> all = new Experiments(client).all();
            String stuck = all.stream()
                    .filter(each -> each.getStatus().verdict() == null || each.hasFinalizer(Names.FINALIZER))
                    .map(Experiments::reference)
                    .collect(Collectors.joining(", "));
            String advice =
                    " cannot end or be deleted without the operator. Install the chart again, or run 'kubectl flushpoint abort --all --force'.";
            return new Result(State.problem, stuck.isEmpty() ? "None can run without the operator." : stuck + advice);
        }
        PodSpec pod = operator.get().getSpec().getTemplate().getSpec();
        return hasVariable(pod, "FLUSHPOINT_DIAGNOSE_ONLY", "true")
                ? new Result(State.note, Names.DIAGNOSE_ONLY)
                : new Result(State.ok, "This install allows them.");
    }

    private static Result restores(KubernetesClient client) {
        List<String> nodes = client.resources(NodeRun.class).withLabel(Names.OPEN).list().getItems().stream()
                .filter(run -> run.getStatus().phase() == Phase.Completed
                        && !run.getStatus().settled())
                .map(run -> run.getSpec().node())
                .toList();
        return nodes.isEmpty()
                ? new Result(State.ok, "No finished run has left a node unchecked.")
                : new Result(State.problem, nodes + " not known to be clean. Follow docs/runbook.md.");
    }

    private static Result optIn(KubernetesClient client) {
        var optedIn = client.nodes().withLabel(Names.ALLOW_FAULTS, "true");
        int count = optedIn.list().getItems().size();
        String advice = "For experiments, run 'kubectl label node NODE %s=true'.".formatted(Names.ALLOW_FAULTS);
        return count > 0
                ? new Result(State.ok, "Nodes that take faults: %d.".formatted(count))
                : new Result(State.note, "No node takes faults. " + advice);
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
        var reviews = client.authorization().v1().selfSubjectAccessReview();
        return reviews.create(review).getStatus().getAllowed()
                ? new Result(State.ok, "You may run experiments.")
                : new Result(State.note, "You may not run experiments. That takes the role flushpoint-experimenter.");
    }
}
