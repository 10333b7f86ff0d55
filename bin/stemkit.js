#!/usr/bin/env bun
import "#cli";
