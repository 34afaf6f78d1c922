package dev.flushpoint.cli.base;

import java.util.Objects;
import org.snakeyaml.engine.v2.api.LoadSettings;
import org.snakeyaml.engine.v2.exceptions.Mark;
import org.snakeyaml.engine.v2.exceptions.ScannerException;
import org.snakeyaml.engine.v2.scanner.Scanner;
import org.snakeyaml.engine.v2.scanner.ScannerImpl;
import org.snakeyaml.engine.v2.scanner.StreamReader;
import org.snakeyaml.engine.v2.tokens.Token;

/** YAML and kubectl allow a tab between two tokens of a line, as after a colon. The library's scanner stops there. */
final class TabSkippingScanner implements Scanner {
    private final StreamReader reader;
    private final Scanner scanner;

    TabSkippingScanner(LoadSettings settings, String text) {
        reader = new StreamReader(settings, text);
        scanner = new ScannerImpl(settings, reader);
    }

    /** The scanner, once it holds the next token. */
    private Scanner ready() {
        while (true) {
            try {
                var _ = scanner.hasNext();
                return scanner;
            } catch (ScannerException e) {
                boolean betweenTokens = Objects.equals(e.getContext(), "while scanning for the next token");
                if (!betweenTokens
                        || reader.peek() != '\t'
                        || isIndentation(reader.getMark().orElseThrow())) {
                    throw e;
                }
                while (reader.peek() == '\t' || reader.peek() == ' ') {
                    reader.forward();
                }
            }
        }
    }

    private static boolean isIndentation(Mark tab) {
        for (int back = 1; back <= Math.min(tab.getColumn(), tab.getPointer()); back++) {
            if (tab.getBuffer()[tab.getPointer() - back] != ' ') {
                return false;
            }
        }
        return true;
    }

    @Override
    public boolean hasNext() {
        return ready().hasNext();
    }

    @Override
    public boolean checkToken(Token.ID... choices) {
        return ready().checkToken(choices);
    }

    @Override
    public Token peekToken() {
        return ready().peekToken();
    }

    @Override
    public Token next() {
        return ready().next();
    }

    @Override
    public void resetDocumentIndex() {
        scanner.resetDocumentIndex();
    }
}
