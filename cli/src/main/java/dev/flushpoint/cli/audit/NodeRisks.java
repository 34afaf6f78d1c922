package dev.flushpoint.cli.audit;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Prediction;
import dev.flushpoint.api.Prediction.Heals;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.node.ConntrackUse;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.cli.audit.ClusterState.NodeState;
import dev.flushpoint.cli.audit.Risk.Severity;
import dev.flushpoint.results.ConntrackSizing;
import dev.flushpoint.results.Install;
import dev.flushpoint.results.healing.HealingModel;
import dev.flushpoint.results.healing.ProxyVersion;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Adds the risks of the nodes' data plane to an audit: one for each cause, however many nodes have it. */
record NodeRisks(ClusterState cluster, Audit audit) {
    private static final int HIGH_PERCENT = 90;
    private static final int NOTABLE_PERCENT = 60;
    private static final Duration SLOW_SYNC = Duration.ofSeconds(5);
    private static final Duration RECENT = Duration.ofDays(30);

    void add() {
        List<NodeState> watched = cluster.nodes().stream()
                .filter(node -> node.status().conditions().stream()
                        .anyMatch(condition -> condition.status() != Condition.Status.Unknown))
                .toList();
        healing(watched);
        int total = cluster.nodes().size();
        if (watched.size() < total) {
            String advice = cluster.install().isEmpty() ? "Install the chart." : "Run 'kubectl flushpoint doctor'.";
            String text =
                    "No agent reports on %d of %d nodes, so their conntrack tables, sync times and past incidents were not seen. %s"
                            .formatted(total - watched.size(), total, advice);
            audit.notSeen().add(text);
        }
        if (!watched.isEmpty()) {
            broken(watched);
            conntrack(watched);
            syncs(watched);
            incidents(watched);
        }
        List<NodeState> ipvs = cluster.nodes().stream()
                .filter(node -> node.proxy() != null && node.proxy().mode() == ProxyInfo.Mode.ipvs)
                .toList();
        if (!ipvs.isEmpty()) {
            add(
                    "IpvsDeprecated",
                    Severity.LOW,
                    "kube-proxy runs in IPVS mode on %s, which is deprecated from 1.35.".formatted(names(ipvs)),
                    toNftables(ipvs) + " Reboot that node, so that no IPVS rule stays.",
                    "kubectl flushpoint nodes --mode nftables");
        }
    }

    private void add(String code, Severity severity, String message, String change, String proof) {
        audit.risks().add(new Risk(code, severity, message, change, proof));
    }

    /** The mode is generally available from 1.33. */
    private static String toNftables(List<NodeState> nodes) {
        boolean ready = nodes.stream()
                .allMatch(node -> Optional.ofNullable(node.proxy())
                        .map(ProxyInfo::version)
                        .flatMap(ProxyVersion::parse)
                        .filter(version -> version.minor() >= 33)
                        .isPresent());
        return (ready ? "Try" : "Upgrade kube-proxy to 1.33 or later first. Then try")
                + " kube-proxy's `mode: nftables` on one drained node, if it has Linux 5.13 and its CNI supports that.";
    }

    private static String names(List<NodeState> nodes) {
        return String.join(
                ", ", Text.first(3, nodes.stream().map(NodeState::name).toList()));
    }

    /** An experiment's command for one of these nodes. It opts one in if none has. */
    private static String experiment(String verb, List<NodeState> nodes, String flags) {
        NodeState node = nodes.stream().filter(NodeState::optedIn).findFirst().orElse(nodes.getFirst());
        return (node.optedIn() ? "" : "kubectl label node %s %s=true && ".formatted(node.name(), Names.ALLOW_FAULTS))
                + "kubectl flushpoint %s %s %s".formatted(verb, node.name(), flags);
    }

    static Prediction prediction(ClusterState cluster, NodeState node) {
        return HealingModel.predict(requireNonNull(node.proxy()), cluster.endpoints(), FlushKind.Rules);
    }

    private void healing(List<NodeState> watched) {
        Set<String> repaired = watched.stream()
                .filter(node -> Boolean.TRUE.equals(node.status().automaticRepair()))
                .map(NodeState::name)
                .collect(Collectors.toSet());
        List<NodeState> known = cluster.nodes().stream()
                .filter(node -> node.proxy() != null
                        && (repaired.contains(node.name())
                                || prediction(cluster, node).heals() != Heals.Unknown))
                .toList();
        List<NodeState> exposed = known.stream()
                .filter(node -> !repaired.contains(node.name())
                        && prediction(cluster, node).heals() != Heals.WithinSyncPeriod)
                .toList();
        int total = cluster.nodes().size();
        int unknown = total - known.size();
        if (unknown > 0) {
            String text =
                    "On %d of %d nodes no kube-proxy of a known version was found, so it is not known how they would heal."
                            .formatted(unknown, total);
            audit.notSeen().add(text);
        }
        if (exposed.isEmpty()) {
            if (!known.isEmpty()) {
                audit.fine()
                        .add("Lost rules would come back on %s, %s."
                                .formatted(Text.count(known.size(), "node"), howHealed(repaired.size(), known.size())));
            }
            return;
        }
        List<Prediction> predictions =
                exposed.stream().map(node -> prediction(cluster, node)).toList();
        String time = predictions.stream().anyMatch(each -> each.within() == null)
                ? "until kube-proxy is restarted"
                : "for up to "
                        + Durations.format(predictions.stream()
                                .map(each -> Durations.parse(requireNonNull(each.within())))
                                .max(Comparator.naturalOrder())
                                .orElseThrow());
        String versions = Text.some(exposed.stream()
                .map(node -> String.valueOf(requireNonNull(node.proxy()).version()))
                .distinct()
                .sorted()
                .toList());
        Install install = cluster.install().orElse(Install.UNKNOWN);
        String rest = unknown > 0 ? " Of %d more it is not known.".formatted(unknown) : "";
        add(
                "UnrepairedFlush",
                Severity.HIGH,
                "%d of %d nodes would stay cut off %s after a flush of their rules (kube-proxy %s).%s"
                        .formatted(exposed.size(), total, time, versions, rest),
                turnOnRepair(exposed, !repaired.isEmpty()) + " The proof cuts one node off for a moment.",
                install.afterRollout(experiment("flush", exposed, "--test-repair")));
    }

    private static String howHealed(int repaired, int nodes) {
        if (repaired == 0) {
            return "within kube-proxy's sync period";
        }
        return repaired >= nodes
                ? "by the automatic repair"
                : "on %d by the automatic repair and on the others within kube-proxy's sync period".formatted(repaired);
    }

    private String turnOnRepair(List<NodeState> exposed, boolean onElsewhere) {
        return cluster.install()
                .map(install -> onElsewhere
                        ? "Get an agent running on %s: `kubectl flushpoint doctor` says why there is none."
                                .formatted(names(exposed))
                        : install.turnOnRepair())
                .orElse(
                        "Install Flushpoint with its repair on, from the registry that you have published it to: `helm install flushpoint oci://REGISTRY/flushpoint -n flushpoint --create-namespace --set watch.repair=true --wait`.");
    }

    private void broken(List<NodeState> watched) {
        Function<NodeState, Stream<Condition>> failing = node ->
                node.status().conditions().stream().filter(condition -> condition.status() == Condition.Status.False);
        List<NodeState> broken = watched.stream()
                .filter(node -> failing.apply(node).findAny().isPresent())
                .toList();
        if (!broken.isEmpty()) {
            String count = broken.size() == 1 ? "1 node is" : broken.size() + " nodes are";
            List<String> reasons = broken.stream()
                    .flatMap(failing)
                    .map(Condition::reason)
                    .distinct()
                    .toList();
            String command = "kubectl flushpoint nodes " + broken.getFirst().name();
            add(
                    "NodeUnhealthy",
                    Severity.HIGH,
                    "%s unhealthy now (%s): %s.".formatted(count, names(broken), Text.some(reasons)),
                    "Follow the advice in `%s`.".formatted(command),
                    command);
        }
    }

    /** The week's highest count of entries. */
    static long peak(NodeState node) {
        ConntrackUse use = node.status().conntrack();
        return use == null
                ? 0
                : use.week().stream()
                        .mapToLong(ConntrackUse.Day::peakEntries)
                        .max()
                        .orElse(use.entries());
    }

    private static long peakPercent(NodeState node) {
        return peak(node)
                * 100
                / Math.max(1, requireNonNull(node.status().conntrack()).limit());
    }

    private void conntrack(List<NodeState> watched) {
        List<NodeState> fullestFirst = watched.stream()
                .filter(node -> node.status().conntrack() != null)
                .sorted(Comparator.comparingLong(node -> -peakPercent(node)))
                .toList();
        if (fullestFirst.isEmpty()) {
            return;
        }
        NodeState worst = fullestFirst.getFirst();
        ConntrackUse use = requireNonNull(worst.status().conntrack());
        long peak = peak(worst);
        long percent = peakPercent(worst);
        if (percent < NOTABLE_PERCENT) {
            int days = use.week().size();
            audit.fine()
                    .add("No conntrack table has passed %d%% of its limit while its agent watched, %s."
                            .formatted(percent + 2, days < 2 ? "which is only today" : "on %d days".formatted(days)));
            return;
        }
        String when = use.week().stream()
                .max(Comparator.comparingLong(ConntrackUse.Day::peakEntries))
                .map(day -> " at " + day.peakAt())
                .orElse("");
        long growth = use.week().stream()
                .mapToLong(ConntrackUse.Day::growthPerSecond)
                .max()
                .orElse(0);
        long others = fullestFirst.stream()
                        .filter(node -> peakPercent(node) >= NOTABLE_PERCENT)
                        .count()
                - 1;
        String filling = growth == 0
                ? ""
                : ", and at its fastest growth the rest would fill in %ds"
                        .formatted(Math.max(0, use.limit() - peak) / growth);
        String more = others == 0 ? "" : "; %d more nodes passed %d%%".formatted(others, NOTABLE_PERCENT);
        add(
                "ConntrackPeak",
                percent >= HIGH_PERCENT ? Severity.HIGH : Severity.MEDIUM,
                "%s's conntrack table peaked at %d%% of %d%s%s%s."
                        .formatted(worst.name(), percent, use.limit(), when, filling, more),
                ConntrackSizing.change(peak),
                experiment("pressure", List.of(worst), "--add-entries %d --duration 5s".formatted(peak)));
    }

    private void syncs(List<NodeState> watched) {
        ToLongFunction<NodeState> millis =
                node -> requireNonNullElse(node.status().fullSyncMillis(), 0L);
        List<NodeState> slow = watched.stream()
                .filter(node -> millis.applyAsLong(node) > SLOW_SYNC.toMillis())
                .sorted(Comparator.comparingLong(millis).reversed())
                .toList();
        if (slow.isEmpty()) {
            watched.stream()
                    .filter(node -> node.status().fullSyncMillis() != null)
                    .mapToLong(millis)
                    .max()
                    .ifPresent(longest -> audit.fine()
                            .add("kube-proxy's full syncs, which a change can wait for, take up to %s."
                                    .formatted(Durations.about(longest))));
            return;
        }
        boolean nftables = Optional.ofNullable(slow.getFirst().proxy())
                .filter(proxy -> proxy.mode() == ProxyInfo.Mode.nftables)
                .isPresent();
        add(
                "SlowSyncs",
                Severity.MEDIUM,
                "With %d endpoints, kube-proxy's full syncs take up to %s on %s, and changes wait for them."
                        .formatted(
                                cluster.endpoints(), Durations.about(millis.applyAsLong(slow.getFirst())), names(slow)),
                nftables ? "Raise kube-proxy's CPU limit, and use an image with a newer nft." : toNftables(slow),
                experiment("churn", slow, "").strip());
    }

    private void incidents(List<NodeState> watched) {
        Function<NodeState, Stream<Incident>> recent = node -> node.status().incidents().stream()
                .filter(incident -> incident.experiment() == null
                        && Instant.parse(incident.startedAt())
                                .isAfter(cluster.now().minus(RECENT)));
        List<NodeState> hit = watched.stream()
                .filter(node -> recent.apply(node).findAny().isPresent())
                .toList();
        List<Incident> all = hit.stream().flatMap(recent).toList();
        if (all.isEmpty()) {
            audit.fine()
                    .add(
                            "The agents have recorded no incident in the last %d days, or since they were installed. Experiments do not count."
                                    .formatted(RECENT.toDays()));
            return;
        }
        Duration longest = all.stream()
                .map(incident -> incident.length()
                        .orElseGet(() -> Instant.parse(incident.startedAt()).until(cluster.now())))
                .max(Comparator.naturalOrder())
                .orElseThrow();
        String writer = all.stream()
                .flatMap(incident -> Stream.ofNullable(incident.writer()))
                .findFirst()
                .map(found -> found.describe() + " ")
                .orElse("");
        String node = hit.getFirst().name();
        add(
                "PastIncidents",
                Severity.MEDIUM,
                "%s in %d days on %s, the longest of %s."
                        .formatted(
                                Text.count(all.size(), "incident"),
                                RECENT.toDays(),
                                names(hit),
                                Durations.about(longest.toMillis())),
                "Stop what caused them. %s`kubectl flushpoint report incident/%s -o incident.html` has the rest."
                        .formatted(writer, node),
                "kubectl flushpoint nodes " + node);
    }
}
