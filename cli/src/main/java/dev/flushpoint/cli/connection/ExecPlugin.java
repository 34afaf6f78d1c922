package dev.flushpoint.cli.connection;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.flushpoint.cli.base.Documents;
import java.io.ByteArrayInputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.lang.ProcessBuilder.Redirect;
import java.nio.charset.Charset;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** The program in a user's field exec, which prints a credential. It shares the plugin's standard error. */
record ExecPlugin(Fields exec, Cluster cluster) {
    private static final String V1 = "client.authentication.k8s.io/v1";
    private static final String V1BETA1 = V1 + "beta1";

    Credential run() {
        exec.allowOnly("apiVersion", "command", "args", "env", "installHint", "provideClusterInfo", "interactiveMode");
        if (!List.of(V1, V1BETA1).contains(exec.text("apiVersion"))) {
            throw exec.refusal("apiVersion", "must be %s or %s".formatted(V1, V1BETA1));
        }
        if (!exec.has("command")) {
            throw exec.refusal("command", "is needed");
        }
        ProcessBuilder builder = process();
        try {
            Process process = builder.start();
            try (InputStream out = process.getInputStream()) {
                byte[] printed = out.readAllBytes();
                int code = process.onExit().join().exitValue();
                if (code != 0) {
                    throw exec.refusal(
                            "command", "(%s) failed with exit code %d".formatted(exec.text("command"), code));
                }
                return credential(printed);
            }
        } catch (IOException e) {
            String hint =
                    exec.has("installHint") ? exec.text("installHint").strip() : "Install it, or correct the path";
            throw exec.refusal(
                    "command",
                    "(%s) cannot be started. %s"
                            .formatted(builder.command().getFirst(), hint.replaceFirst("\\.$", "")));
        }
    }

    private ProcessBuilder process() {
        List<String> words = new ArrayList<>();
        String command = exec.text("command");
        words.add(
                passable("command", command.contains("/") ? exec.path("command").toString() : command));
        exec.texts("args").forEach(word -> words.add(passable("args", word)));
        ProcessBuilder builder = new ProcessBuilder(words).redirectError(Redirect.INHERIT);
        for (Fields variable : exec.mappings("env")) {
            if (!variable.text("name").matches("[^=]+")) {
                throw variable.refusal("name", "must be the name of a variable");
            }
            builder.environment().put(passable("env", variable.text("name")), passable("env", variable.text("value")));
        }
        boolean interactive = interactive();
        ObjectNode request = JsonNodeFactory.instance.objectNode();
        request.put("kind", "ExecCredential").put("apiVersion", exec.text("apiVersion"));
        ObjectNode spec = request.putObject("spec");
        if (exec.flag("provideClusterInfo")) {
            spec.set("cluster", cluster.forExecPlugin());
        }
        spec.put("interactive", interactive);
        builder.environment().put("KUBERNETES_EXEC_INFO", passable("provideClusterInfo", request.toString()));
        // Otherwise the program could consume a manifest that is piped to the plugin.
        return builder.redirectInput(interactive ? Redirect.INHERIT : Redirect.from(new File("/dev/null")));
    }

    /** Java would pass a question mark for a character that the locale lacks, which could name another account. */
    private String passable(String field, String word) {
        if (word.contains("\0")
                || !Charset.forName(System.getProperty("sun.jnu.encoding"))
                        .newEncoder()
                        .canEncode(word)) {
            throw exec.refusal(field, "has a character that cannot be passed in this locale. Set LC_ALL=C.UTF-8");
        }
        return word;
    }

    private boolean interactive() {
        boolean defaulted =
                !exec.has("interactiveMode") && exec.text("apiVersion").equals(V1BETA1);
        return switch (defaulted ? "IfAvailable" : exec.text("interactiveMode")) {
            case "Never" -> false;
            case "IfAvailable" -> inputIsTerminal();
            case "Always" -> {
                if (!inputIsTerminal()) {
                    throw exec.refusal("interactiveMode", "is Always, and standard input is not a terminal");
                }
                yield true;
            }
            default -> throw exec.refusal("interactiveMode", "must be Never, IfAvailable or Always");
        };
    }

    /** System.console() would also need standard output to be a terminal, which it is not before a pipe. */
    private static boolean inputIsTerminal() {
        try {
            Process test =
                    new ProcessBuilder("/bin/sh", "-c", "test -t 0").inheritIO().start();
            return test.onExit().join().exitValue() == 0;
        } catch (IOException noShell) {
            return false;
        }
    }

    private Credential credential(byte[] printed) throws IOException {
        String owner = "the output of exec.command of " + exec.owner();
        List<JsonNode> documents = Documents.read(new ByteArrayInputStream(printed), owner);
        if (documents.size() != 1 || !documents.getFirst().path("kind").asText().equals("ExecCredential")) {
            throw exec.refusal("command", "(%s) did not print one ExecCredential".formatted(exec.text("command")));
        }
        Fields answer = new Fields(documents.getFirst(), owner, "", exec.folder());
        if (!answer.text("apiVersion").equals(exec.text("apiVersion"))) {
            throw answer.refusal("apiVersion", "must be the kubeconfig's, " + exec.text("apiVersion"));
        }
        Fields status = answer.mapping("status");
        Optional<String> authorization = status.has("token")
                ? Optional.of("Bearer " + status.headerValue("token", status.text("token")))
                : Optional.empty();
        Optional<ClientCertificate> certificate = certificate(status);
        if (authorization.isEmpty() && certificate.isEmpty()) {
            throw answer.refusal("status", "has neither a token nor a certificate");
        }
        try {
            String expiry = status.text("expirationTimestamp");
            return new Credential(authorization, certificate, expiry.isEmpty() ? Instant.MAX : Instant.parse(expiry));
        } catch (DateTimeParseException e) {
            throw status.refusal("expirationTimestamp", "is not a time such as 2030-01-31T12:00:00Z");
        }
    }

    private static Optional<ClientCertificate> certificate(Fields status) {
        String chain = "clientCertificateData";
        String key = "clientKeyData";
        return status.has(chain) || status.has(key)
                ? Optional.of(ClientCertificate.of(
                        status,
                        chain,
                        status.text(chain).getBytes(UTF_8),
                        key,
                        status.text(key).getBytes(UTF_8)))
                : Optional.empty();
    }
}
