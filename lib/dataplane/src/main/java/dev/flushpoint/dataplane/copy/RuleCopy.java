package dev.flushpoint.dataplane.copy;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.google.common.collect.Maps;
import com.google.common.collect.Streams;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.linux.NetlinkMessage;
import dev.flushpoint.dataplane.linux.NftFamily;
import dev.flushpoint.dataplane.linux.NftSocket;
import dev.flushpoint.dataplane.linux.SystemException;
import dev.flushpoint.dataplane.linux.Tools;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.Reading;
import dev.flushpoint.dataplane.rules.RestorableBackends;
import dev.flushpoint.dataplane.rules.RuleParseException;
import dev.flushpoint.dataplane.rules.Snapshot;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The copy of kube-proxy's tables. It reads again whatever the kernel announces as changed, and keeps what a flush has
 * removed. One thread may {@link #refresh} and {@link #restoreSome} while others turn states into text.
 */
public final class RuleCopy implements AutoCloseable {
    private static final System.Logger LOG = System.getLogger(RuleCopy.class.getName());
    private static final int MOST_ROUNDS = 50;
    /** A tool that hangs in one thread must not hold up a restore in another for longer than this. */
    private static final Duration LONGEST_WAIT = Duration.ofSeconds(5);
    /** A tool lists fewer chains than this between two of kube-proxy's syncs. */
    private static final int MANY_CHAINS = 2_000;

    private final Map<IpFamily, CopyFormat> formats;
    private final Changes changes;
    private final MonotonicClock clock;
    private final NftSocket kernel = new NftSocket();
    private final Tools tools;
    /** Guards the scratch namespace and the formats. */
    private final Lock listing = new ReentrantLock();

    private @Nullable ScratchNamespace scratch;

    private volatile State state;
    private @Nullable State unchecked;
    private OptionalLong lossOffered = OptionalLong.empty();
    private boolean readWhole = true;
    private volatile boolean closed;
    private volatile @Nullable Verified verified;

    /** The kernel's notifications. */
    public interface Changes {
        /** What has changed since the last call, up to that transaction at least. */
        ChangedObjects upTo(long generation);
    }

    /**
     * The tables after one transaction.
     *
     * @param lostAt when the latest of the lost chains was found empty; empty if none is lost
     */
    public record State(List<FollowedTable> tables, long generation, OptionalLong lostAt) {}

    private record Verified(State state, Map<IpFamily, Reading> readings) {}

    public RuleCopy(List<CopyFormat> formats, Tools tools, Changes changes, MonotonicClock clock) {
        this.formats = Maps.uniqueIndex(formats, format -> format.dataplane().family());
        this.tools = tools;
        this.changes = changes;
        this.clock = clock;
        state = new State(
                formats.stream()
                        .flatMap(format -> format.layouts().stream())
                        .map(FollowedTable::unread)
                        .toList(),
                kernel.generation(),
                OptionalLong.empty());
    }

    /** The id by which notifications name the transactions of {@link #restoreSome}. */
    public int port() {
        return kernel.port();
    }

    /** The state as of the last {@link #refresh}. */
    public State latest() {
        return state;
    }

    /** The state from before the restore of a loss that no check has seen. Otherwise the latest. */
    public synchronized State takeForCheck() {
        State taken = requireNonNullElse(unchecked, state);
        unchecked = null;
        lossOffered = taken.lostAt;
        return taken;
    }

    /** Makes the next {@link #refresh} read every table whole. */
    public synchronized void distrustNotifications() {
        readWhole = true;
    }

    /** Reads what has changed, until no transaction has come in between. */
    public synchronized State refresh() {
        requireOpen();
        List<CopiedTable> tables = state.tables.stream().map(FollowedTable::now).toList();
        boolean whole = readWhole;
        // If this fails, the changes that it has taken are lost.
        readWhole = true;
        for (int round = 0; round < MOST_ROUNDS; round++) {
            long generation = kernel.generation();
            ChangedObjects taken = changes.upTo(generation);
            ChangedObjects changed = whole && round == 0 ? ChangedObjects.unknown() : taken;
            List<CopiedTable> read = new ArrayList<>();
            Streams.forEachPair(
                    state.tables.stream(),
                    tables.stream(),
                    (table, before) -> read.add(new TableReader(kernel, table.layout()).read(before, changed)));
            if (kernel.generation() == generation || (round > 0 && read.equals(tables))) {
                state = next(read, generation);
                readWhole = false;
                return state;
            }
            tables = read;
        }
        throw new SystemException("the rules kept changing while they were read");
    }

    @SuppressWarnings("ReferenceEquality") // A table that was not written is the same object.
    private State next(List<CopiedTable> read, long generation) {
        Verified good = verified;
        List<FollowedTable> tables = new ArrayList<>();
        boolean newLoss = false;
        for (int i = 0; i < read.size(); i++) {
            FollowedTable before = state.tables.get(i);
            CopiedTable checked = good == null
                    ? CopiedTable.absent(before.now().id())
                    : good.state.tables.get(i).now();
            tables.add(read.get(i) == before.now() ? before : before.after(read.get(i), checked));
            newLoss |= !before.lost().containsAll(tables.getLast().lost());
        }
        boolean intact = tables.stream().allMatch(table -> table.lost().isEmpty());
        return new State(
                tables,
                generation,
                newLoss ? OptionalLong.of(clock.now()) : intact ? OptionalLong.empty() : state.lostAt);
    }

    /** One family's rules as kube-proxy's tools would have listed them. Only new rules cost a run of a tool. */
    public Snapshot snapshot(State at, IpFamily family) {
        CopyFormat format = requireNonNull(formats.get(family));
        Map<String, CopiedTable> tables = at.tables.stream()
                .map(FollowedTable::now)
                .filter(table -> table.id().family() == NftFamily.of(family))
                .collect(Collectors.toMap(table -> table.id().name(), table -> table));
        try {
            if (!Uninterruptibles.tryLockUninterruptibly(listing, LONGEST_WAIT)) {
                throw new SystemException("another listing has not ended");
            }
            try {
                requireOpen();
                scratch = scratch == null ? new ScratchNamespace(tools) : scratch;
                return format.snapshot(tables, scratch);
            } finally {
                listing.unlock();
            }
        } catch (SystemException | RuleParseException e) {
            // Another owner's rule in one of the chains can name an object that only the node has.
            LOG.log(
                    System.Logger.Level.WARNING,
                    "The copy of the rules could not be listed, so the node's are: " + e.getMessage());
            return format.dataplane().load(format.dataplane().dump());
        }
    }

    /** One family's rules as they are now. Empty if they are few, or if the copy cannot follow them. */
    public Optional<Snapshot> snapshotIfLarge(IpFamily family) {
        if (state.tables.stream()
                .map(FollowedTable::now)
                .noneMatch(table -> table.id().family() == NftFamily.of(family)
                        && table.chains().size() > MANY_CHAINS)) {
            return Optional.empty();
        }
        try {
            return Optional.of(snapshot(refresh(), family));
        } catch (SystemException e) {
            return Optional.empty();
        }
    }

    private void requireOpen() {
        if (closed) {
            throw new SystemException("kube-proxy has ended");
        }
    }

    /** Notes that a check found nothing lost. Nothing is restored before the first such check. */
    public void verified(State at, Map<IpFamily, Reading> readings) {
        verified = new Verified(at, readings);
    }

    /** How a call of {@link #restoreSome} ended. */
    public enum Step {
        WROTE,
        /** Another transaction came first, so nothing was written. */
        OVERTAKEN,
        NOTHING_LEFT
    }

    /**
     * Puts back some lost chains in one transaction. That fails if any other has come since the chains were seen empty,
     * so it never overwrites what kube-proxy has written.
     *
     * @param inUse the frontends that come first
     */
    public synchronized Step restoreSome(DesiredRoutes api, Function<IpFamily, Set<Frontend>> inUse) {
        State now = refresh();
        if (now.lostAt.isPresent() && !now.lostAt.equals(lossOffered)) {
            unchecked = now;
            lossOffered = now.lostAt;
        }
        Verified good = verified;
        List<NetlinkMessage> messages = new ArrayList<>();
        for (FollowedTable table : now.tables) {
            IpFamily family = table.now().id().family() == NftFamily.ip ? IpFamily.IPv4 : IpFamily.IPv6;
            Reading reading = good == null ? null : good.readings.get(family);
            if (reading != null && !table.lost().isEmpty()) {
                messages.addAll(new RestorePlan(
                                table,
                                new RestorableBackends(reading.routes(), api),
                                reading.rules().entryChains())
                        .messages(() -> inUse.apply(family)));
            }
        }
        return messages.isEmpty()
                ? Step.NOTHING_LEFT
                : kernel.commitAfter(now.generation, messages) ? Step.WROTE : Step.OVERTAKEN;
    }

    @Override
    public synchronized void close() {
        closed = true;
        kernel.close();
        listing.lock();
        try {
            Optional.ofNullable(scratch).ifPresent(ScratchNamespace::close);
        } finally {
            listing.unlock();
        }
    }
}
