PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.installed
LAPWISE_GAZEBO ?= $(CURDIR)/.gazebo

.PHONY: demo test lint install gazebo speed

demo: $(READY)
	$(BIN)/lapwise demo

test: $(READY)
	$(BIN)/pytest -n 2 --dist loadgroup

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(READY)

$(READY): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# Laps in real Gazebo. It needs micromamba, and: apt install g++ xvfb iproute2 libgl1-mesa-dri libglx-mesa0
gazebo: $(READY) $(LAPWISE_GAZEBO)/bin/gzserver
	test -d "$$LAPWISE_ASSETS" || $(BIN)/lapwise circuits fetch
	LAPWISE_GAZEBO=$(LAPWISE_GAZEBO) $(BIN)/lapwise bench gazebo --out runs/gazebo

speed: $(READY)
	LAPWISE_GAZEBO=$(LAPWISE_GAZEBO) $(BIN)/python -m speed

$(LAPWISE_GAZEBO)/bin/gzserver:
	micromamba create --yes --prefix $(LAPWISE_GAZEBO) --channel conda-forge gazebo=11.15.1
