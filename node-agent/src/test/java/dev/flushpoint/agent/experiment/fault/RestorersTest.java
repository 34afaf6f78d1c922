package dev.flushpoint.agent.experiment.fault;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flushpoint.agent.Captured;
import dev.flushpoint.agent.FakeClock;
import dev.flushpoint.agent.KernelFixture;
import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.experiment.fault.flush.FlushFaultKind;
import dev.flushpoint.agent.experiment.fault.flush.FlushUndo;
import dev.flushpoint.agent.experiment.fault.outage.OutageUndo;
import dev.flushpoint.agent.experiment.fault.pressure.PressureUndo;
import dev.flushpoint.agent.experiment.journal.CrashRecovery;
import dev.flushpoint.agent.experiment.journal.Journal;
import dev.flushpoint.agent.proxy.ApiUnreachable;
import dev.flushpoint.agent.proxy.ClusterApi;
import dev.flushpoint.agent.proxy.ScriptedCluster;
import dev.flushpoint.agent.proxy.ScriptedProxy;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.Reason;
import dev.flushpoint.dataplane.conntrack.Conntrack;
import dev.flushpoint.dataplane.conntrack.ConntrackFiller;
import dev.flushpoint.dataplane.linux.HostProcess;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.linux.Tools;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.FlushScope;
import dev.flushpoint.dataplane.rules.Snapshot;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Every kind's restorer, on the real kernel and with the real tools. Only kube-proxy's metrics and the API are
 * scripted.
 */
class RestorersTest extends KernelFixture {
    private static String dump(ScriptedProxy proxy) {
        return proxy.find().dataplane(IpFamily.IPv4).dump();
    }

    private static FlushUndo flush(ScriptedProxy proxy, ProxyInfo.Mode journalled) {
        String dump = dump(proxy);
        Snapshot before = rules(proxy);
        proxy.find().lock().apply(() -> before.flush(FlushScope.of(FlushScope.Kind.Rules)));
        assertThat(rules(proxy).table(Captured.SETTINGS).routes()).isEmpty();
        return new FlushUndo(journalled, null, FlushScope.Kind.Rules, Set.of(), Map.of(IpFamily.IPv4, dump));
    }

    private static void loadIptables() {
        TOOLS.run("nft", "flush ruleset");
        // Only kube-proxy creates the nfacct counters.
        String dump = Captured.text("iptables-ipv4.txt").replaceAll(" -m nfacct --nfacct-name +\\S+", "");
        TOOLS.run(List.of("iptables-restore"), dump);
    }

    private static FlushUndo journalOfIptables(ScriptedProxy proxy) {
        return new FlushUndo(
                ProxyInfo.Mode.iptables,
                proxy.find().info().backend(),
                FlushScope.Kind.Rules,
                Set.of(),
                Map.of(IpFamily.IPv4, dump(proxy)));
    }

    /** kube-proxy inserts a hook first. It has it twice if a restore wrote it between its check and its insert. */
    @ParameterizedTest
    @ValueSource(strings = {"-D PREROUTING 2\n", ""})
    void withNoAgentAHookThatKubeProxyInsertedIsLeftOnceAndInItsOldPlace(String removal) {
        loadIptables();
        ScriptedProxy proxy = new ScriptedProxy(TOOLS, ProxyInfo.Mode.iptables, folder);
        String before = TOOLS.run("iptables", "-t", "nat", "-S", "PREROUTING");
        Restorer restorer = journalOfIptables(proxy).restorer(proxy, ClusterApi.OUT_OF_REACH);
        String insert = before.lines().toList().getLast().replaceFirst("^-A", "-I");
        TOOLS.run(List.of("iptables-restore", "--noflush"), "*nat\n" + removal + insert + "\nCOMMIT\n");

        restorer.restore();

        assertThat(TOOLS.run("iptables", "-t", "nat", "-S", "PREROUTING")).isEqualTo(before);
    }

    @Test
    void aFlushIsRestoredFromTheJournalWithNoApiAndOnlyOnce() {
        ScriptedProxy proxy = nftables();
        String before = dump(proxy);
        Restorer restorer = flush(proxy, ProxyInfo.Mode.nftables).restorer(proxy, ClusterApi.OUT_OF_REACH);
        restorer.restore();
        restorer.restore();
        assertThat(dump(proxy)).isEqualTo(before);
        assertThatThrownBy(() -> restorer.verify(_ -> {})).isInstanceOf(ApiUnreachable.class);
    }

    @Test
    void theRulesOfAModeThatKubeProxyHasLeftAreNotRestored() {
        ScriptedProxy proxy = nftables();
        flush(proxy, ProxyInfo.Mode.iptables)
                .restorer(proxy, ClusterApi.OUT_OF_REACH)
                .restore();
        assertThat(rules(proxy).table(Captured.SETTINGS).routes()).isEmpty();
    }

    /**
     * Deleting the canary is what forces a full sync in this mode, so the clock plays kube-proxy's part: it only makes
     * the canaries again.
     */
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aFlushIsVerifiedOnlyIfTheKernelMatchesTheApi(boolean matches) {
        loadIptables();
        Tools withCanaries =
                (command, input) -> input.contains("-X KUBE-PROXY-CANARY") ? "" : TOOLS.run(command, input);
        ScriptedProxy proxy = new ScriptedProxy(withCanaries, ProxyInfo.Mode.iptables, folder);
        DesiredRoutes api = ScriptedProxy.matching(rules(proxy).table(Captured.SETTINGS));
        Restorer restorer = journalOfIptables(proxy).restorer(proxy, new ScriptedCluster(api));
        if (matches) {
            assertThat(restorer.verify(_ -> {})).contains("match the API, after a full sync");
        } else {
            TOOLS.run("iptables", "-t", "nat", "-F", "KUBE-NODEPORTS");
            assertThatThrownBy(() -> restorer.verify(_ -> {})).hasMessageContaining("still differs from the API");
        }
    }

    @Test
    void withNoJournalANodeThatKubeProxyHasNotWrittenToIsNotVerified() {
        ScriptedProxy proxy = nftables();
        DesiredRoutes nothing = new DesiredRoutes(Map.of(), Set.of(), List.of(), 0);
        proxy.lastSynced = 0;
        Restorer restorer =
                new FlushFaultKind().undoWithoutJournal().orElseThrow().restorer(proxy, new ScriptedCluster(nothing));
        assertThatThrownBy(() -> restorer.verify(_ -> {})).hasMessageContaining("no rules to check");
    }

    private static long fill(int entries) {
        try (ConntrackFiller filler = new ConntrackFiller(true);
                Conntrack conntrack = new Conntrack()) {
            filler.add(entries, Duration.ofMinutes(1));
            return conntrack.countMarked(ConntrackFiller.MARK);
        }
    }

    @Test
    void aPressureIsReleasedAndEntriesThatAreLeftFailTheVerification() {
        Restorer restorer = new PressureUndo(ConntrackFiller.MARK).restorer(null, null);
        assertThat(fill(500)).isEqualTo(500);
        restorer.restore();
        assertThat(fill(0)).isZero();
        assertThat(restorer.verify(_ -> {})).contains("No filler entry");
        fill(3);
        assertThatThrownBy(() -> restorer.verify(_ -> {})).hasMessageContaining("3 filler entries");
    }

    private void withPausedKubeProxy(Consumer<HostProcess> test) throws IOException {
        Process process = new ProcessBuilder(
                        Files.copy(Path.of("/bin/sleep"), folder.resolve("kube-proxy"))
                                .toString(),
                        "30")
                .start();
        try {
            HostProcess paused = HostProcess.of((int) process.pid()).orElseThrow();
            paused.signal(HostProcess.Signal.STOP);
            assertThat(MonotonicClock.SYSTEM.until(Duration.ofSeconds(5), paused::stopped))
                    .isTrue();
            test.accept(paused);
        } finally {
            process.destroyForcibly();
        }
    }

    @Test
    void anOutageResumesItsOwnProcessAndNoLaterOneWithThatId() throws IOException {
        withPausedKubeProxy(paused -> {
            new OutageUndo(paused.pid(), paused.startTime() - 1, Set.of())
                    .restorer(null, null)
                    .restore();
            assertThat(paused.stopped()).isTrue();
            new OutageUndo(paused.pid(), paused.startTime(), Set.of())
                    .restorer(null, null)
                    .restore();
            assertThat(paused.stopped()).isFalse();
        });
    }

    @Test
    void anOutageIsVerifiedOnlyOnceKubeProxyHasCaughtUp() {
        ScriptedProxy proxy = nftables();
        Restorer restorer = new OutageUndo(0, 0, Set.of(IpFamily.IPv4))
                .restorer(
                        proxy,
                        new ScriptedCluster(ScriptedProxy.matching(rules(proxy).table(Captured.SETTINGS))));
        assertThat(restorer.verify(_ -> {})).contains("match the API");
        proxy.lastQueued = 2;
        assertThatThrownBy(() -> restorer.verify(_ -> {})).hasMessageContaining("not caught up");
        proxy.lastSynced = 2;
        flush(proxy, ProxyInfo.Mode.nftables);
        assertThatThrownBy(() -> restorer.verify(_ -> {}))
                .isInstanceOf(ChangedByOthers.class)
                .hasMessageContaining("the IPv4 hook nat output is missing");
    }

    @Test
    void withATornJournalKubeProxyIsResumedAndTheTableReleased() throws IOException {
        Files.writeString(folder.resolve("journal.json"), "{");
        fill(10);
        withPausedKubeProxy(paused -> {
            new CrashRecovery(
                            new Journal(folder),
                            undo -> undo.restorer(
                                    () -> {
                                        throw new Refusal(Reason.ProxyUnhealthy, "It is frozen.");
                                    },
                                    ClusterApi.OUT_OF_REACH),
                            new FakeClock())
                    .endFault();
            assertThat(paused.stopped()).isFalse();
            assertThat(fill(0)).isZero();
        });
    }
}
