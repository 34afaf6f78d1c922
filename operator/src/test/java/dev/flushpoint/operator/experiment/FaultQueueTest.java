package dev.flushpoint.operator.experiment;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.operator.Runs;
import java.time.Clock;
import java.time.Duration;
import java.time.ZoneOffset;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

class FaultQueueTest {
    private final List<NodeRun> stored = new CopyOnWriteArrayList<>();
    private final FaultQueue queue =
            new FaultQueue(() -> List.copyOf(stored), 1, Clock.fixed(Runs.NOW, ZoneOffset.UTC));

    private List<String> admit(String name, String node, Consumer<List<NodeRun>> create) {
        return queue.admit(
                        new QueuePolicy.QueueEntry(name, name, Runs.NOW.toString(), false, false, null, List.of(node)),
                        List.of(),
                        Runs::pending,
                        create)
                .admitted();
    }

    private void store(List<NodeRun> drafts) {
        stored.addAll(drafts);
    }

    @Test
    void aCreationUnderWayHoldsItsSlotAndNoLock() {
        assertThat(admit("first", "a", drafts -> {
                    assertThat(CompletableFuture.supplyAsync(() -> admit("second", "b", this::store)))
                            .succeedsWithin(Duration.ofSeconds(20))
                            .isEqualTo(List.of());
                    store(drafts);
                }))
                .containsExactly("a");
        assertThat(admit("second", "b", this::store)).isEmpty();
        stored.clear();
        assertThat(admit("second", "b", this::store)).containsExactly("b");
    }

    @Test
    void theSecondInLineLearnsOfAHolderOfAnotherKind() {
        admit("first", "a", this::store);
        admit("second", "b", this::store);
        QueuePolicy.QueueEntry third =
                new QueuePolicy.QueueEntry("third", "third", Runs.NOW.toString(), false, false, null, List.of("c"));
        assertThat(queue.admit(third, List.of(), Runs::pending, this::store).reason())
                .contains("a is held by");
    }

    @Test
    void aCreationThatFailsHoldsNoSlot() {
        assertThatThrownBy(() -> admit("first", "a", _ -> {
                    throw new IllegalStateException("forbidden");
                }))
                .hasMessage("forbidden");
        assertThat(admit("second", "b", this::store)).containsExactly("b");
    }

    @Test
    void aListThatBeganBeforeAnotherCreationDoesNotGiveItsSlotAway() {
        AtomicReference<FaultQueue> racing = new AtomicReference<>();
        AtomicBoolean first = new AtomicBoolean(true);
        Function<String, QueuePolicy.Decision> ask = name -> racing.get()
                .admit(
                        new QueuePolicy.QueueEntry(name, name, Runs.NOW.toString(), false, false, null, List.of(name)),
                        List.of(),
                        Runs::pending,
                        _ -> {});
        racing.set(new FaultQueue(
                () -> {
                    if (first.getAndSet(false)) {
                        assertThat(ask.apply("a").admitted()).containsExactly("a");
                    }
                    return List.of();
                },
                1,
                Clock.fixed(Runs.NOW, ZoneOffset.UTC)));
        assertThat(ask.apply("b").admitted()).isEmpty();
    }

    @Test
    void aCreationThatWasStoredAlthoughItFailedHoldsItsSlot() {
        assertThatThrownBy(() -> admit("first", "a", drafts -> {
                    store(drafts);
                    throw new IllegalStateException("no response");
                }))
                .hasMessage("no response");
        assertThat(admit("second", "b", this::store)).isEmpty();
    }
}
