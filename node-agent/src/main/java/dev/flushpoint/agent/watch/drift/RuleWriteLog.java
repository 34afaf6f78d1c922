package dev.flushpoint.agent.watch.drift;

import static java.util.Objects.requireNonNull;

import com.google.common.cache.CacheBuilder;
import com.google.common.collect.EvictingQueue;
import com.google.common.collect.Range;
import dev.flushpoint.agent.MonitorLoop;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.node.Writer;
import dev.flushpoint.dataplane.NftCommits;
import dev.flushpoint.dataplane.copy.ChangedObjects;
import dev.flushpoint.dataplane.linux.HostProcess;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.linux.NetlinkSocket;
import dev.flushpoint.dataplane.linux.NftSocket;
import dev.flushpoint.dataplane.linux.SystemException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Queue;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Recent writers of rules in nftables. Each is looked up at once, since most exit within milliseconds. */
public final class RuleWriteLog {
    private static final Logger LOG = Logger.getLogger(RuleWriteLog.class);
    private static final int KEPT = 256;
    private static final Duration LONGEST_LAG = Duration.ofSeconds(1);
    private static final int RULES_KEPT = 2_000;

    /** A flush of 5,000 Services arrives in one burst, with the writer's name at its end. */
    private static final int BACKLOG_BYTES = 64 << 20;

    private final Queue<Transaction> writes = EvictingQueue.create(KEPT);
    /** By rule, the latest write that added, changed or deleted it. */
    private final Map<String, Write> byRule = CacheBuilder.newBuilder()
            .concurrencyLevel(1)
            .maximumSize(RULES_KEPT)
            .<String, Write>build()
            .asMap();

    private final boolean nested = HostProcess.nodeIsNested();
    private final Consumer<Need> onWrite;
    private final BooleanSupplier syncDue;
    private final MonotonicClock clock;
    private ChangedObjects changes = new ChangedObjects();
    private long generation;
    private volatile int proxyPid;
    private volatile int repairPort;
    private @Nullable NetlinkSocket socket;
    private NftCommits commits = new NftCommits(this::record);
    private volatile boolean listening;

    /** @param parent null if the writer had ended already */
    record Write(long at, String command, int pid, @Nullable Integer parent, String parentCommand, String cgroups) {}

    /** @param others the other owners' chains from which it deleted rules */
    record Transaction(long generation, Write write, Set<NftCommits.Chain> others) {}

    /**
     * @param onWrite receives how urgently the write calls for a check
     * @param syncDue whether the API has changed since the last check, so that kube-proxy has a reason to write
     */
    RuleWriteLog(Consumer<Need> onWrite, BooleanSupplier syncDue, MonotonicClock clock) {
        this.syncDue = syncDue;
        this.clock = clock;
        this.onWrite = onWrite;
    }

    void start() {
        try {
            subscribe();
            new MonitorLoop("nft-events", () -> {
                        receive(NetlinkSocket::receive);
                        return Duration.ZERO;
                    })
                    .start();
        } catch (SystemException e) {
            LOG.warnf("There are no nftables notifications here: %s", e.getMessage());
        }
    }

    void subscribe() {
        NetlinkSocket opened = new NetlinkSocket(NetlinkSocket.NETFILTER);
        opened.subscribe(NftCommits.GROUP, BACKLOG_BYTES);
        socket = opened;
        noteLostMessages();
        listening = true;
    }

    boolean listening() {
        return listening;
    }

    /** @param port the netlink port of the repair's own transactions */
    void ownWritersAre(int kubeProxy, int port) {
        proxyPid = kubeProxy;
        repairPort = port;
    }

    /** @param read takes notifications from the socket */
    void receive(BiConsumer<NetlinkSocket, NetlinkSocket.Subscriber> read) {
        try {
            read.accept(requireNonNull(socket), commits);
        } catch (SystemException lost) {
            commits = new NftCommits(this::record);
            // A large flush is one cause of lost messages.
            onWrite.accept(Need.REMOVAL);
            noteLostMessages();
            clock.sleep(Duration.ofMillis(1));
        }
    }

    private void noteLostMessages() {
        try (NftSocket kernel = new NftSocket()) {
            note(ChangedObjects.unknown(), kernel.generation());
        }
    }

    private synchronized void note(ChangedObjects changed, long number) {
        changes.addAll(number > generation + 1 ? ChangedObjects.unknown() : changed);
        generation = Math.max(generation, number);
        notifyAll();
    }

    /** The latest transaction that has been announced. */
    synchronized long generation() {
        return generation;
    }

    /** What any writer has changed since the last call. It waits for the notifications up to that transaction. */
    synchronized ChangedObjects changesUpTo(long number) {
        try {
            for (long start = clock.now(); listening && generation < number && !clock.elapsed(LONGEST_LAG, start); ) {
                wait(LONGEST_LAG.toMillis());
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        ChangedObjects taken = generation < number ? ChangedObjects.unknown() : changes;
        changes = new ChangedObjects();
        return taken;
    }

    private void record(NftCommits.Commit commit) {
        boolean byRepair = repairPort != 0 && commit.port() == repairPort;
        Need need = byRepair || (!commit.services() && commit.rules().isEmpty()) ? Need.UNSETTLED : identify(commit);
        if (commit.services() && !byRepair) {
            onWrite.accept(need);
        }
        note(commit.changes(), commit.generation());
    }

    /** Looks the writer up, and returns how urgently its write calls for a check. */
    private Need identify(NftCommits.Commit commit) {
        Optional<HostProcess> process = find(commit);
        Optional<HostProcess> parent = process.flatMap(HostProcess::parent);
        Write write = new Write(
                clock.now(),
                Text.printable(commit.command()),
                process.map(HostProcess::pid).orElse(nested && commit.port() > 0 ? commit.port() : commit.kernelPid()),
                parent.map(HostProcess::pid).orElse(null),
                parent.map(HostProcess::name).map(Text::printable).orElse(""),
                process.map(HostProcess::cgroups).orElse(""));
        boolean byProxy = Objects.equals(write.parent, proxyPid);
        int agentPid = (int) ProcessHandle.current().pid();
        if (!byProxy && !Objects.equals(write.parent, agentPid) && write.pid != agentPid) {
            // Otherwise a large sync whose tool ended too soon to be recognised would displace every other rule.
            if (!commit.services() || write.parent != null || !WriterAttribution.couldBeProxyTool(write)) {
                commit.rules().forEach(rule -> byRule.put(rule, write));
            }
            if (commit.services()) {
                synchronized (writes) {
                    writes.add(new Transaction(commit.generation(), write, commit.others()));
                }
            }
        }
        return byProxy ? Need.UNSETTLED : needAfter(write, commit.onlyRemoves(), syncDue.getAsBoolean());
    }

    /** On a loaded node kube-proxy's tool often ends before it is recognised. Each such sync must not cost a check. */
    static Need needAfter(Write write, boolean onlyRemoves, boolean syncDue) {
        if (onlyRemoves) {
            return Need.REMOVAL;
        }
        return syncDue && write.parent == null && WriterAttribution.couldBeProxyTool(write)
                ? Need.UNSETTLED
                : Need.ALARM;
    }

    /**
     * Who last added, changed or deleted a rule, if that was since the given time.
     *
     * @param rule as a trace's cause names it
     */
    public Optional<Writer> writerOf(String rule, OptionalLong since) {
        return Optional.ofNullable(byRule.get(rule))
                .filter(write -> write.at - since.orElse(write.at) >= 0)
                .map(WriterAttribution::of);
    }

    /** A process counts only if both its id and its name are those that the kernel gave. */
    private Optional<HostProcess> find(NftCommits.Commit commit) {
        Predicate<HostProcess> named = process -> process.name().equals(commit.command());
        return !nested
                ? HostProcess.of(commit.kernelPid()).filter(named)
                : HostProcess.of(commit.port())
                        .filter(named)
                        .or(() -> HostProcess.all().reversed().stream()
                                .filter(named.and(process -> process.knowsItselfAs(commit.port())))
                                .findFirst());
    }

    /** Those that changed Service rules, except the ones known to come from kube-proxy or the agent. */
    List<Transaction> among(Range<Long> generations) {
        synchronized (writes) {
            return writes.stream()
                    .filter(write -> generations.contains(write.generation))
                    .toList();
        }
    }
}
