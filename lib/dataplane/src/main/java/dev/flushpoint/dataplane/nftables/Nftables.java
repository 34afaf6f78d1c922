package dev.flushpoint.dataplane.nftables;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.flushpoint.dataplane.copy.RuleCopy;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.NftFamily;
import dev.flushpoint.dataplane.linux.NftSocket;
import dev.flushpoint.dataplane.linux.SystemException;
import dev.flushpoint.dataplane.linux.Tools;
import dev.flushpoint.dataplane.rules.Dataplane;
import dev.flushpoint.dataplane.rules.RuleChange;
import dev.flushpoint.dataplane.rules.Snapshot;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;

/** kube-proxy's nftables table for one family. No other table is ever listed or named (kubernetes#136786). */
public record Nftables(Tools tools, IpFamily family) implements Dataplane {
    static final String TABLE = "kube-proxy";

    /** nft takes 200 MiB to list 5,000 Services, so the agent's threads take turns. */
    private static final Semaphore LISTING = new Semaphore(1, true);
    /** A tool that hangs must not hold up a restore for longer than this. */
    private static final Duration LONGEST_WAIT = Duration.ofSeconds(5);

    private static volatile @Nullable WeakReference<RuleCopy> copyOfRules;

    @Override
    public Snapshot read() {
        return new NftablesSnapshot(this, readTable());
    }

    @Override
    public Snapshot readWithTools() {
        return load(dump());
    }

    /**
     * nft starts its listing again after every transaction, so on a busy node it takes minutes to list a large table.
     * The process's one copy of the rules stands in for it.
     */
    public static void readLargeTablesFrom(RuleCopy copy) {
        copyOfRules = new WeakReference<>(copy);
    }

    NftTable readTable() {
        return Optional.ofNullable(copyOfRules)
                .map(WeakReference::get)
                .flatMap(copy -> copy.snapshotIfLarge(family))
                .map(copied -> ((NftablesSnapshot) copied).parsed())
                .orElseGet(() -> NftTable.parse(dump()));
    }

    NftSocket.Table id() {
        return new NftSocket.Table(NftFamily.of(family), TABLE);
    }

    @Override
    public Snapshot load(String text) {
        return new NftablesSnapshot(this, NftTable.parse(text));
    }

    /** Whether kube-proxy's table is there. False where there is no nft. */
    public boolean exists() {
        try {
            return !dump().isEmpty();
        } catch (SystemException unavailable) {
            return false;
        }
    }

    /** The table's text, or an empty string if there is no table. */
    @Override
    public String dump() {

        boolean turn = Uninterruptibles.tryAcquireUninterruptibly(LISTING, LONGEST_WAIT);
        try {
            return tools.run("nft", "--stateless", "list table " + table());
        } catch (SystemException e) {
            if (e.errno() == 0 && String.valueOf(e.getMessage()).contains("Error: No such file or directory")) {
                return "";
            }
            throw e;
        } finally {
            LISTING.release(turn ? 1 : 0);
        }
    }

    public String table() {
        return NftFamily.of(family) + " " + TABLE;
    }

    /** One line of a script. */
    String command(String verb, String object, String rest) {
        return verb + " " + table() + " " + object + " " + rest + "\n";
    }

    /** Runs a script as one transaction. */
    void run(String script) {
        tools.run(List.of("nft", "-f", "-"), script);
    }

    RuleChange edit(String what, String script) {
        return script.isEmpty() ? RuleChange.NONE : RuleChange.of(what + " in table " + table(), () -> run(script));
    }
}
