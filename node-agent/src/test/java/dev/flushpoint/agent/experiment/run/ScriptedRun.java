package dev.flushpoint.agent.experiment.run;

import dev.flushpoint.agent.FakeClock;
import dev.flushpoint.agent.RepairCoordinator;
import dev.flushpoint.agent.cni.CniAgent;
import dev.flushpoint.agent.experiment.AbortSignal;
import dev.flushpoint.agent.experiment.RunStatusReporter;
import dev.flushpoint.agent.experiment.fault.Impact;
import dev.flushpoint.agent.experiment.fault.Injection;
import dev.flushpoint.agent.experiment.fault.PeerRun;
import dev.flushpoint.agent.experiment.fault.Restorer;
import dev.flushpoint.agent.experiment.fault.Task;
import dev.flushpoint.agent.experiment.fault.Trial;
import dev.flushpoint.agent.experiment.fault.UndoRecord;
import dev.flushpoint.agent.experiment.fault.pressure.PressureUndo;
import dev.flushpoint.agent.experiment.journal.Journal;
import dev.flushpoint.agent.probe.Prober;
import dev.flushpoint.api.ProbeSummary;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Serialization;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunStatus;
import dev.flushpoint.api.run.ProbeCoverage;
import dev.flushpoint.api.run.RestartLimit;
import dev.flushpoint.api.run.Termination;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.IntFunction;

/** A RunExecutor whose task, probes and restorer only record their calls. A test can act at any of those calls. */
final class ScriptedRun implements Task, ProbeSession {
    static final Duration LENGTH = Duration.ofSeconds(10);

    final List<String> calls = new ArrayList<>();
    final FakeClock clock = new FakeClock();
    final AbortSignal abort = new AbortSignal();
    final RepairCoordinator coordinator = new RepairCoordinator(false, clock);
    int trials = 1;
    boolean dryRun;
    boolean observes;
    boolean callsOff;
    boolean healed;
    boolean guardDown;
    boolean steady = true;
    NodeRunStatus witness;
    Duration faultLasted;
    boolean acceptRestarts;
    Impact impact = Impact.NONE;
    Duration repairTime = Duration.ZERO;
    List<CniAgent.Running> agents = List.of();

    /** The operator's answer to a request, or null for none. */
    IntFunction<RestartLimit> operator = _ -> null;

    private final Path folder;
    private final Map<String, Runnable> actions = new HashMap<>();
    private final RunStatusReporter report = new RunStatusReporter("run", NodeRunStatus.UNCLAIMED, _ -> {});
    private long injectedAt;

    ScriptedRun(Path folder) {
        this.folder = folder;
    }

    void at(String call, Runnable action) {
        actions.put(call, action);
    }

    NodeRunStatus execute() {
        executor().execute();
        return report.status();
    }

    List<RunExecutor.State> states() {
        RunExecutor executor = executor();
        List<RunExecutor.State> states = new ArrayList<>(List.of(RunExecutor.State.Preflight));
        while (states.getLast() != RunExecutor.State.Done) {
            states.add(executor.advance(states.getLast()));
        }
        return states;
    }

    private RunExecutor executor() {
        NodeRun run = Serialization.lenient()
                .unmarshal(
                        "---\n{metadata: {name: run, uid: uid}, spec: {node: a, service: {namespace: shop, name: web}, dryRun: %s, acceptRestarts: %s, %s}}"
                                .formatted(
                                        dryRun,
                                        acceptRestarts,
                                        observes ? "rollout: {action: EvictOne}" : "pressure: {fillPercent: 1}"),
                        NodeRun.class);
        return new RunExecutor(
                run,
                () -> {
                    call("preflight");
                    RestartGuard restarts = new RestartGuard(run.getSpec(), this, this::answer, agents, report, clock);
                    restarts.check(abort::check);
                    return new PreparedRun(
                            this,
                            null,
                            LENGTH,
                            () -> this,
                            Optional.ofNullable(witness)
                                    .map(status ->
                                            new WitnessClient(new PeerRun(() -> Optional.of(status), clock), "b")),
                            restarts,
                            meanwhile -> {
                                restarts.check(meanwhile);
                                call("safe");
                            },
                            () -> call("close"));
                },
                new Journal(folder),
                coordinator,
                report,
                abort,
                clock);
    }

    private Optional<RestartLimit> answer() {
        return Optional.ofNullable(operator.apply(report.status().restarts().request()));
    }

    private void call(String name) {
        if (calls.size() < 2
                || !calls.subList(calls.size() - 2, calls.size()).contains(name)
                || name.equals("steady")) {
            calls.add(name);
        }
        actions.getOrDefault(name, () -> {}).run();
    }

    private class Observation implements Trial {
        @Override
        public boolean over(boolean probeFailed) {
            call("over");
            return healed;
        }

        @Override
        public void measured(ProbeSummary probes) {
            call("measured");
        }
    }

    private final class Fault extends Observation implements Injection {
        @Override
        public UndoRecord undo() {
            return new PressureUndo(1);
        }

        @Override
        public Restorer restorer() {
            return Restorer.of(
                    () -> {
                        faultLasted = clock.since(injectedAt);
                        calls.add("restore");
                    },
                    () -> {
                        calls.add("verify");
                        return "Clean.";
                    });
        }

        @Override
        public String inject() {
            injectedAt = clock.now();
            call(Files.exists(folder.resolve("journal.json")) ? "inject with a journal" : "inject");
            return "Done.";
        }

        @Override
        public String recovered(End end) {
            call("recovered " + end);
            return "Ended.";
        }
    }

    @Override
    public int trials() {
        return trials;
    }

    @Override
    public Impact impact() {
        return impact;
    }

    @Override
    public Duration repairTime() {
        return repairTime;
    }

    @Override
    public Duration maxDuration() {
        return LENGTH;
    }

    @Override
    public OptionalLong baselineEnd(int trial, long plannedEnd) {
        return callsOff ? OptionalLong.empty() : OptionalLong.of(plannedEnd);
    }

    @Override
    public void awaitReady(Runnable meanwhile) {
        call("ready");
    }

    @Override
    public Trial prepare(Prober probes) {
        call("prepare");
        return observes ? new Observation() : new Fault();
    }

    @Override
    public NodeRunStatus report(NodeRunStatus status) {
        return status;
    }

    @Override
    public Prober prober() {
        return null;
    }

    @Override
    public boolean allUpAt(long time) {
        return clock.now() >= time;
    }

    @Override
    public void requireHealthy() {
        call("healthy");
    }

    @Override
    public void requireGuardsUp() {
        call("guards");
    }

    @Override
    public void beginTrial() {
        call("begin");
    }

    @Override
    public Optional<Termination> poll() {
        call("poll");
        return Optional.of(Termination.of(Termination.Kind.Aborted, Reason.GuardDown, ""))
                .filter(_ -> guardDown);
    }

    @Override
    public boolean anyFailed() {
        return true;
    }

    @Override
    public boolean steadySince(long time) {
        call("steady");
        return steady;
    }

    @Override
    public ProbeSession.Observation finish(boolean returned) {
        return new ProbeSession.Observation(
                new ProbeSummary(0, 0, 0, returned, List.of()), new ProbeCoverage(0, 100, returned, 0, null));
    }

    @Override
    public void close() {
        call("close probes");
    }
}
