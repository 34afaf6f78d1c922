package dev.flushpoint.agent.experiment.dispatch;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.agent.AgentConfig;
import dev.flushpoint.agent.Backoff;
import dev.flushpoint.agent.OnChange;
import dev.flushpoint.agent.RepairCoordinator;
import dev.flushpoint.agent.Threads;
import dev.flushpoint.agent.experiment.AbortSignal;
import dev.flushpoint.agent.experiment.RunStatusReporter;
import dev.flushpoint.agent.experiment.journal.CrashRecovery;
import dev.flushpoint.agent.experiment.journal.Journal;
import dev.flushpoint.agent.experiment.run.PreparedRun;
import dev.flushpoint.agent.experiment.run.RunExecutor;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.apiclient.DirectApiClient;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.linux.SystemException;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import io.fabric8.kubernetes.client.informers.cache.BasicItemStore;
import io.fabric8.kubernetes.client.informers.cache.Cache;
import io.fabric8.kubernetes.client.informers.cache.ItemStore;
import io.micrometer.core.instrument.MeterRegistry;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.nio.channels.FileChannel;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Executes this node's NodeRuns, oldest first and one at a time. */
@Singleton
public final class RunDispatcher {
    private static final Logger LOG = Logger.getLogger(RunDispatcher.class);
    private static final Duration SHUTDOWN_TIMEOUT = Duration.ofSeconds(20);

    private static final Backoff RETRY = new Backoff(Duration.ofMillis(250), Duration.ofSeconds(2));

    private final AgentConfig config;
    private final KubernetesClient client;
    private final DirectApiClient api;
    private final Preflight preflight;
    private final MonotonicClock clock;
    private final StatusWriter writer;
    private final Journal journal;
    private final CrashRecovery recovery;
    private final Semaphore changes = new Semaphore(0);

    /** Leaves out the runs that are over, whose recordings would stay in an idle agent's memory. */
    private final ItemStore<NodeRun> runs = new BasicItemStore<>(Cache::metaNamespaceKeyFunc) {
        @Override
        public NodeRun put(String key, NodeRun run) {
            return run.getStatus().settled() ? remove(key) : super.put(key, run);
        }
    };
    /** Runs that this agent has taken. The informer may go on showing them as unfinished for a moment. */
    private final Map<String, AbortSignal> taken = new ConcurrentHashMap<>();

    /** The run that this agent last tried to claim. The claim may be stored although its response was lost. */
    private @Nullable String claiming;

    private int failedClaims;
    private volatile BooleanSupplier watching = () -> false;
    private volatile boolean busy;
    private volatile boolean closing;

    public RunDispatcher(DirectApiClient api, Preflight preflight) {
        this.api = api;
        this.preflight = preflight;
        config = preflight.config();
        client = preflight.client();
        clock = preflight.clock();
        writer = new StatusWriter(client, clock);
        journal = new Journal(config.stateDir());
        recovery = new CrashRecovery(journal, undo -> undo.restorer(preflight.finder(), preflight.cluster()), clock);
    }

    /** @param onConnected run once this is the node's only agent and has reached the API server */
    public void start(MeterRegistry metrics, Runnable onConnected) {
        writer.start();
        // Not a MonitorLoop: after an unexpected exception a fault may be in place, so the agent must halt.
        Threads.startCritical("runs", () -> work(metrics, onConnected));
    }

    /** Aborts the current run, and waits for its restore and its status. */
    public void shutDown() {
        closing = true;
        taken.values().forEach(abort -> abort.request(Termination.aborted(Reason.AgentShutdown)));
        clock.until(SHUTDOWN_TIMEOUT, () -> !busy);
        writer.flush(Duration.ofSeconds(3));
    }

    public boolean watching() {
        return watching.getAsBoolean();
    }

    public boolean busy() {
        return busy;
    }

    private void work(MeterRegistry metrics, Runnable onConnected) {
        // Two agents, of two releases or two installs, must never share a node.
        try (FileChannel lock = FileChannel.open(
                config.stateDir().resolve("agent.lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE)) {
            lock.lock();
            recovery.endFault();
            watching = connect()::isWatching;

            List<NodeRun> claimed = unfinished()
                    .filter(run -> run.getStatus().phase() != Phase.Pending)
                    .toList();
            try (RepairCoordinator.Hold _ = claimed.stream()
                    .findFirst()
                    .map(run -> RunExecutor.announce(preflight.coordinator(), run, new AbortSignal()))
                    .orElse(() -> {})) {
                onConnected.run();
                recovery.finishJournal(claimed, writer::reportOn)
                        .ifPresent(run -> taken.put(run.getMetadata().getUid(), new AbortSignal()));
            }
            while (!closing) {
                unfinished().findFirst().ifPresentOrElse(run -> take(run, metrics), this::awaitChange);
            }
        } catch (IOException e) {
            throw new SystemException("lock " + config.stateDir(), e);
        }
    }

    private void awaitChange() {
        if (!config.watch()) {
            // Only runs have used it.
            preflight.cluster().cache().stop();
        }
        changes.acquireUninterruptibly();
        changes.drainPermits();
        taken.keySet()
                .retainAll(runs.values().map(run -> run.getMetadata().getUid()).collect(Collectors.toSet()));
    }

    private SharedIndexInformer<NodeRun> connect() {
        for (int failures = 1; ; failures++) {
            try {
                api.refresh();
                return client.resources(NodeRun.class)
                        .withLabel(Names.NODE, Names.labelValue(config.node()))
                        .runnableInformer(0)
                        .itemStore(runs)
                        .exceptionHandler((started, _) -> started)
                        .addEventHandler(new OnChange<NodeRun>(this::onStored, this::onDeleted))
                        .addEventHandler(new OnChange<>(changes::release))
                        .run();
            } catch (KubernetesClientException e) {
                LOG.warnf("Cannot watch NodeRuns yet: %s", e.toString());
                clock.sleep(RETRY.after(failures));
                recovery.tryToEndFault();
            }
        }
    }

    private Stream<NodeRun> unfinished() {
        return runs.values()
                .filter(run -> run.getSpec().node().equals(config.node())

                        // Other agents count runs towards the limit by this label, so claim only runs that have it.
                        && (run.getStatus().phase() != Phase.Pending || run.labelledOpen())
                        && !taken.containsKey(run.getMetadata().getUid()))
                .sorted(Comparator.comparing(run -> run.getMetadata().getCreationTimestamp()));
    }

    private void take(NodeRun seen, MeterRegistry metrics) {
        String uid = seen.getMetadata().getUid();
        AbortSignal abort = new AbortSignal();
        taken.put(uid, abort);
        busy = true;
        try {
            api.refresh();
            NodeRun run = client.resource(seen).get();
            if (!closing
                    && run != null
                    && run.getMetadata().getUid().equals(uid)
                    && !run.getStatus().settled()) {
                String ending = execute(run, abort).kind().name();
                metrics.counter("flushpoint.agent.runs", "ending", ending).increment();
            }
            failedClaims = 0;
        } catch (KubernetesClientException e) {
            taken.remove(uid);
            if (e.getCode() != HttpURLConnection.HTTP_CONFLICT) {
                LOG.warnf("%s: could not claim it: %s", seen.getMetadata().getName(), e.getMessage());
                clock.sleep(RETRY.after(++failedClaims));
            }
        } finally {
            busy = false;
        }
    }

    /** A run is injected only by the agent that moved it out of Pending, and so at most once. */
    private Termination execute(NodeRun found, AbortSignal abort) {
        boolean pending = found.getStatus().phase() == Phase.Pending;
        boolean fresh = pending || found.getMetadata().getUid().equals(claiming);
        claiming = found.getMetadata().getUid();
        NodeRun run = pending ? writer.claim(found) : found;
        claiming = null;
        RunStatusReporter report = writer.reportOn(run);
        if (fresh) {
            run.requestedEnding().ifPresent(abort::request);

            try (AbortPoller _ = new AbortPoller(client, preflight::stopSwitchIsOn, run, abort, clock)) {
                Supplier<PreparedRun> check = () -> preflight.check(run, abort, report);
                new RunExecutor(run, check, journal, preflight.coordinator(), report, abort, clock).execute();
            }
        } else {
            recovery.finishUnjournalled(report);
        }
        return requireNonNull(report.status().ending());
    }

    private void onStored(NodeRun run) {
        AbortSignal abort = taken.get(run.getMetadata().getUid());
        if (abort != null) {
            run.requestedEnding().ifPresent(abort::request);
        }
    }

    private void onDeleted(NodeRun run) {
        AbortSignal abort = taken.remove(run.getMetadata().getUid());
        if (abort != null) {
            abort.request(Termination.aborted(Reason.Deleted));
        }
    }
}
