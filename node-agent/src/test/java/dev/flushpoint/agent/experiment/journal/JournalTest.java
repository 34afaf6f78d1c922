package dev.flushpoint.agent.experiment.journal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.flushpoint.agent.Captured;
import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.experiment.fault.flush.FlushUndo;
import dev.flushpoint.agent.experiment.fault.outage.OutageUndo;
import dev.flushpoint.agent.experiment.fault.pressure.PressureUndo;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.FlushScope;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.CharRange;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class JournalTest {
    private static final Journal.Entry ENTRY = new Journal.Entry(
            1,
            "run",
            "uid",
            42,
            new FlushUndo(
                    ProxyInfo.Mode.iptables,
                    ProxyInfo.Backend.nft,
                    FlushScope.Kind.Service,
                    Set.of(Captured.tcp("2001:2::1", 80), Captured.tcp(null, 30080)),
                    Map.of(IpFamily.IPv6, "*nat\nCOMMIT\n")));

    /** Every later release must open this. */
    private static final String FORMAT_1 = """
            {"format":1,"run":"run","uid":"uid","deadlineNanos":42,"undo":{"fault":"flush","mode":"iptables","backend":"nft",
            "flush":"Service","frontends":[{"family":"IPv6","protocol":"TCP","address":"2001:2:0:0:0:0:0:1","port":80},
            {"family":"IPv4","protocol":"TCP","address":null,"port":30080}],"dumps":{"IPv6":"*nat\\nCOMMIT\\n"}}}""";

    @TempDir
    Path folder;

    private Optional<Journal.Entry> read(String text) throws IOException {
        Files.writeString(folder.resolve("journal.json"), text);
        return new Journal(folder).read();
    }

    @Test
    void holdsAnEntryUntilItIsCleared() throws IOException {
        Journal journal = new Journal(folder);
        journal.write(ENTRY);
        assertThat(journal.read()).contains(ENTRY);

        journal.clear();
        assertThat(folder).isEmptyDirectory();
        assertThat(journal.read()).isEmpty();
    }

    @Test
    void readsBackALargeClustersRules() throws IOException {
        Journal.Entry large = new Journal.Entry(
                1,
                "run",
                "uid",
                42,
                new FlushUndo(
                        ProxyInfo.Mode.nftables,
                        null,
                        FlushScope.Kind.Rules,
                        Set.of(),
                        Map.of(IpFamily.IPv4, "x".repeat(21_000_000))));
        new Journal(folder).write(large);

        assertThat(new Journal(folder).read().filter(large::equals).isPresent()).isTrue();
    }

    @Test
    void opensFormat1() throws IOException {
        assertThat(read(FORMAT_1)).contains(ENTRY);
        assertThat(read(FORMAT_1.replaceFirst("(?s)\\{\"fault.*", "{\"fault\":\"pressure\",\"mark\":7}}"))
                        .map(Journal.Entry::undo))
                .contains(new PressureUndo(7));
    }

    /** These were written by the released agent, on the lab. */
    @ParameterizedTest
    @ValueSource(strings = {"flush", "pressure", "outage", "flush-0.2.0", "pressure-0.2.0", "outage-0.2.0"})
    void opensWhatTheReleaseWroteAndLosesNothing(String fault) throws IOException {
        String stored = Captured.text("released-journal-" + fault + ".json");
        new Journal(folder).write(read(stored).orElseThrow());
        ObjectMapper json = new ObjectMapper();
        assertThat(sorted(json.readTree(folder.resolve("journal.json").toFile())))
                .isEqualTo(sorted(json.readTree(stored)));
    }

    /** Sets are written as arrays, in any order. */
    private static String sorted(JsonNode node) {
        return node.isValueNode()
                ? node.toString()
                : (node.isArray()
                                ? node.valueStream().map(JournalTest::sorted)
                                : node.propertyStream().map(field -> field.getKey() + "=" + sorted(field.getValue())))
                        .sorted()
                        .toList()
                        .toString();
    }

    @Test
    void aJournalThatIsTornAnywhereOrNewerIsAnError() {
        IntStream.range(0, FORMAT_1.length())
                .forEach(length -> assertThatThrownBy(() -> read(FORMAT_1.substring(0, length)))
                        .isInstanceOf(IOException.class));
        assertThatThrownBy(() -> read(FORMAT_1.replace("\"format\":1", "\"format\":2")))
                .hasMessageContaining("format 1");
    }

    /**
     * A changed digit or letter can make another valid journal. Anything else must be an error that the agent expects.
     */
    @Property(seed = "1")
    void aDamagedJournalIsReadWholeOrRejected(
            @ForAll @IntRange(max = 999) int thousandths, @ForAll @CharRange(from = ' ', to = '~') char damage)
            throws IOException {
        folder = Files.createTempDirectory("journal");
        StringBuilder text = new StringBuilder(FORMAT_1);
        text.setCharAt(text.length() * thousandths / 1000, damage);
        try {
            assertThat(read(text.toString()).orElseThrow().undo())
                    .isInstanceOfSatisfying(
                            FlushUndo.class, undo -> assertThat(undo).hasNoNullFieldsOrPropertiesExcept("backend"));
        } catch (IOException rejected) {
            assertThat(text.toString()).isNotEqualTo(FORMAT_1);
        } finally {
            Files.delete(folder.resolve("journal.json"));
            Files.delete(folder);
        }
    }

    @Test
    void aJournalThatCannotBeWrittenRefusesTheRun() {
        assertThatThrownBy(() -> new Journal(folder.resolve("missing")).write(ENTRY))
                .isInstanceOf(Refusal.class)
                .hasMessageContaining("nothing was injected");
    }

    @Test
    void theSwitchFindsTheDeadlineWithoutParsing(@TempDir Path other) throws IOException {
        Journal.Entry entry = new Journal.Entry(
                Journal.FORMAT, "r".repeat(253), "uid", -5, new OutageUndo(7, 8, Set.of(IpFamily.IPv4)));
        new Journal(other).write(entry);
        Journal.Unparsed peeked = new Journal(other).peek().orElseThrow();
        assertThat(peeked)
                .extracting(Journal.Unparsed::uid, Journal.Unparsed::deadlineNanos)
                .containsExactly("uid", -5L);
        assertThat(peeked.parse()).isEqualTo(entry);
    }
}
