package dev.flushpoint.dataplane.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.dataplane.Captured;
import dev.flushpoint.dataplane.NftCommits;
import dev.flushpoint.dataplane.linux.NetlinkSocket;
import dev.flushpoint.dataplane.rules.KernelRoutes;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The copy of the rules must give the same result as a listing by kube-proxy's tools. */
@Tag("kernel")
@ExtendWith(TestNamespace.class)
class RuleCopyTest {

    private static final String CART_CHAIN = "service-IJTWSMUZ-shop/cart/tcp/";

    private CopyFixture fixture;

    @AfterEach
    void close() {
        Optional.ofNullable(fixture).ifPresent(CopyFixture::close);
    }

    private KernelRoutes read(RuleStore store) {
        fixture = fixture == null ? new CopyFixture(store) : fixture;
        KernelRoutes routes = fixture.read();
        assertThat(fixture.commands).as("tools on the node's own tables").isEmpty();
        assertThat(routes).isEqualTo(store.open().read().table(Captured.SETTINGS));
        return routes;
    }

    private KernelRoutes loadAndRead(RuleStore store) {
        store.load(store.captured(""));
        return read(store);
    }

    @ParameterizedTest
    @EnumSource(names = {"IPTABLES_NFT", "NFTABLES"})
    void deletionsAreFollowedWithoutListingTheTable(RuleStore store) {
        Random random = new Random(1);
        int seen = 0;
        for (int round = 0; round < 8; round++) {
            KernelRoutes before = loadAndRead(store);
            for (int i = 0; i < 6; i++) {
                List<String> deletions = deletions(store);
                String deletion = deletions.get(random.nextInt(deletions.size()));
                store.run(deletion);
                KernelRoutes after = read(store);

                seen += after.equals(before) ? 0 : 1;
                before = after;
            }
        }
        assertThat(seen).as("deletions that changed where packets end").isGreaterThan(10);
    }

    @ParameterizedTest
    @EnumSource(names = {"IPTABLES_NFT", "NFTABLES"})
    void aFlushIsToldFromASync(RuleStore store) {
        NetlinkSocket socket = new NetlinkSocket(NetlinkSocket.NETFILTER);
        socket.subscribe(NftCommits.GROUP, 16 << 20);
        List<Boolean> onlyRemoves = new ArrayList<>();
        NftCommits heard = new NftCommits(commit -> {
            // iptables-restore commits each table apart, and some hold no Service rules.
            if (commit.services()) {
                onlyRemoves.add(commit.onlyRemoves());
            }
        });
        store.load(store.captured(""));
        socket.drain(heard);
        assertThat(onlyRemoves.getLast()).isFalse();
        store.run(store == RuleStore.NFTABLES ? "nft flush table ip kube-proxy" : "iptables -t nat -F");
        socket.drain(heard);
        assertThat(onlyRemoves.getLast()).isTrue();
        store.load(store.captured(""));
        store.run("nft 'flush ruleset; table inet filter { chain input { tcp dport 22 accept; }; }'");
        socket.drain(heard);
        assertThat(onlyRemoves.getLast()).as("a firewall's reload").isTrue();
        socket.close();
    }

    /** A command for each rule, and for each element that names a frontend. */
    private static List<String> deletions(RuleStore store) {
        List<String> found = new ArrayList<>();
        if (store == RuleStore.IPTABLES_NFT) {
            for (String table : List.of("nat", "filter")) {
                store.run("iptables -t " + table + " -S")
                        .lines()
                        .filter(line -> line.startsWith("-A "))
                        .forEach(line -> found.add("iptables -t " + table + " -D" + line.substring(2)));
            }
            return found;
        }
        String object = "";
        for (String line :
                store.run("nft --handle list table ip kube-proxy").lines().toList()) {
            if (line.matches("\t(chain|map|set) .*")) {
                object = "ip kube-proxy " + line.strip().split(" ")[1];
            } else if (line.startsWith("\t\t") && line.contains(" # handle ")) {
                found.add("nft 'delete rule %s%s'".formatted(object, line.replaceFirst(".* #", "")));
            } else if (line.contains(" : goto ")) {
                String key = line.replaceFirst("^\\s*(elements = \\{ )?(.*?) (comment|:) .*", "$2");
                found.add("nft 'delete element %s { %s }'".formatted(object, key));
            }
        }
        return found;
    }

    @Test
    void aChainThatIsRenamedAndThenFlushedIsRead() {
        RuleStore store = RuleStore.IPTABLES_NFT;
        loadAndRead(store);
        store.run("iptables -t nat -E KUBE-SERVICES OLD; iptables-nft -t nat -F OLD");
        assertThat(read(store).routes()).isEmpty();
    }

    @Test
    void aRuleThatIsReplacedUnderItsHandleIsRead() {
        RuleStore store = RuleStore.NFTABLES;
        KernelRoutes before = loadAndRead(store);
        String handle = store.run("nft --handle list chain ip kube-proxy " + CART_CHAIN)
                .replaceFirst("(?s).*numgen[^\n]* # handle (\\d+).*", "$1");
        store.run("nft 'replace rule ip kube-proxy %s handle %s drop'".formatted(CART_CHAIN, handle));
        assertThat(read(store)).isNotEqualTo(before);
    }

    @Test
    void aRuleThatCannotBeListedElsewhereIsListedOnTheNode() {
        RuleStore store = RuleStore.NFTABLES;
        loadAndRead(store);
        store.run("nft 'add counter ip kube-proxy mine; insert rule ip kube-proxy services counter name mine'");
        assertThat(fixture.read()).isEqualTo(store.open().read().table(Captured.SETTINGS));
        assertThat(fixture.commands).isNotEmpty();
    }

    @ParameterizedTest
    @EnumSource(names = {"IPTABLES_NFT", "NFTABLES"})
    void kubeProxysOwnChangesAreFollowed(RuleStore store) {
        KernelRoutes before = loadAndRead(store);
        store.load(store.captured("").replace("198.18.211.50", "198.18.211.99"));
        assertThat(read(store)).isNotEqualTo(before);
        store.load(store.captured("-flushed-then-scaled"));
        assertThat(read(store).missingHooks()).isNotEmpty();
    }

    @ParameterizedTest
    @EnumSource(names = {"IPTABLES_NFT", "NFTABLES"})
    void aFullSyncThatChangesNothingStartsNoTool(RuleStore store) {
        loadAndRead(store);
        assertThat(fixture.scratchCommands).isNotEmpty();
        fixture.scratchCommands.clear();

        for (int sync = 0; sync < 5; sync++) {
            loadAndRead(store);
        }

        assertThat(fixture.scratchCommands).isEmpty();
    }
}
