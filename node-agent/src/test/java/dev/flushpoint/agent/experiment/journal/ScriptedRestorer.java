package dev.flushpoint.agent.experiment.journal;

import dev.flushpoint.agent.experiment.fault.Restorer;
import dev.flushpoint.dataplane.linux.SystemException;
import java.util.List;
import java.util.function.Consumer;

/** Records its calls, and fails as often as the test says. */
public final class ScriptedRestorer implements Restorer {
    public final List<String> calls;
    public int restoreFailures;
    public int verifyFailures;
    public RuntimeException failure = new SystemException("the xtables lock is held");

    public ScriptedRestorer(List<String> calls) {
        this.calls = calls;
    }

    @Override
    public void restore() {
        calls.add("restore");
        if (restoreFailures-- > 0) {
            throw failure;
        }
    }

    @Override
    public String verify(Consumer<String> progress) {
        calls.add("verify");
        if (verifyFailures-- > 0) {
            throw failure;
        }
        return "Clean.";
    }
}
